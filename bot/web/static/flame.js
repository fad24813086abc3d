// Draws a differential flame graph, with the root at the top. A frame's width is its time in one of
// the two builds, and its colour is how that time changed. Names are only ever set as text.
'use strict';

const FRAME_HEIGHT = 22; // This must match parts.css.
// As shares of the graph's width. The callees of a narrow frame show once it is zoomed into.
const NARROWEST_FRAME = 0.002;
const NARROWEST_CALLER = 0.015;

class FlameGraph {
  constructor(graph) {
    this.graph = graph;
    this.figure = graph.closest('figure');
    this.width = 'after';
    // The nodes are in depth-first order.
    const nodes = JSON.parse(graph.dataset.flame);
    const stack = [];
    for (const node of nodes) {
      while (stack.length > 1 && stack.at(-1).depth >= node.depth) stack.pop();
      Object.assign(node, { caller: stack.at(-1), callees: [], row: stack.length });
      node.caller?.callees.push(node);
      stack.push(node);
    }
    this.root = nodes[0];
    this.largest = Math.max(...nodes.map((node) => Math.abs(node.after - node.before)));

    const buttons = this.figure.querySelectorAll('[data-width]');
    for (const button of buttons) {
      button.addEventListener('click', () => {
        this.width = button.dataset.width;
        for (const one of buttons) one.setAttribute('aria-pressed', one === button);
        this.show(this.root);
      });
    }
    this.show(this.root);
  }

  // Draws `top` and its callers at full width, and its callees below.
  show(top) {
    this.graph.replaceChildren();
    this.rows = 0;
    const callers = [];
    for (let node = top.caller; node; node = node.caller) callers.unshift(node);
    for (const node of callers) this.addFrame(node, 0, 1);
    const frame = this.addTree(top, 0, 1);
    this.graph.style.height = `${this.rows * FRAME_HEIGHT}px`;
    this.describe(top);
    return frame;
  }

  addTree(node, left, width) {
    const frame = this.addFrame(node, left, width);
    if (width < NARROWEST_CALLER) return frame;
    // Each time is an estimate of its own, so the callees' may add up to more than their caller's.
    const inner = node.callees.reduce((sum, callee) => sum + callee[this.width], 0);
    const total = Math.max(node[this.width], inner);
    let start = left;
    for (const callee of node.callees) {
      const share = total > 0 ? (width * callee[this.width]) / total : 0;
      if (share >= NARROWEST_FRAME) this.addTree(callee, start, share);
      start += share;
    }
    return frame;
  }

  addFrame(node, left, width) {
    const change = node.after - node.before;
    const frame = drawing.element('button', '', {
      className: change > 0 ? 'slower' : 'faster',
      title: `${node.name}\n${node.times}`,
    });
    frame.append(drawing.element('span', node.name), drawing.element('b', node.change));
    frame.style.left = `${100 * left}%`;
    frame.style.width = `${100 * width}%`;
    frame.style.top = `${node.row * FRAME_HEIGHT}px`;
    frame.style.setProperty('--share', this.largest > 0 ? Math.abs(change) / this.largest : 0);
    frame.addEventListener('click', () => this.show(node).focus());
    frame.addEventListener('focus', () => this.describe(node));
    this.graph.append(frame);
    this.rows = Math.max(this.rows, node.row + 1);
    return frame;
  }

  describe({ name, times, change }) {
    const { element } = drawing;
    const parts = [element('code', name), element('span', times), element('b', change)];
    this.figure.querySelector('.readout').replaceChildren(...parts);
  }
}

document.querySelectorAll('[data-flame]').forEach((graph) => new FlameGraph(graph));
