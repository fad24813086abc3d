// Draws a series' history with its noise band and annotations. In a figure with `data-linked`,
// the URL holds the view: `from` and `to`, `at` for the selected point, and `zero`.
'use strict';

// These must match parts.css.
const MARKS = {
  change: ['◆', 'muted'],
  case: ['▲', 'bad'],
  dismissed: ['○', 'muted'],
  waiver: ['★', 'warn'],
  fix: ['✓', 'good'],
  machine: ['■', 'other'],
};
const SHORTEST_DRAG = 8;
const FEWEST_SHOWN = 4;

function element(tag, text, attributes = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, attributes);
}

class HistoryChart {
  constructor(canvas) {
    this.data = JSON.parse(canvas.dataset.history);
    this.points = this.data.points;
    this.last = this.points.length - 1;
    this.figure = canvas.closest('figure');
    this.linked = 'linked' in this.figure.dataset;

    const asked = new URLSearchParams(this.linked ? location.search : '');
    const find = (key, otherwise) => {
      const index = this.points.findIndex((point) => point.name === asked.get(key));
      return index < 0 ? otherwise : index;
    };
    this.kept = find('at', null);
    this.zero = asked.has('zero');
    this.drag = null;
    this.chart = new Chart(canvas, {
      type: 'line',
      data: { datasets: [] },
      options: this.options(),
      plugins: [drawing.overlay('marks', (...where) => this.drawMarks(...where))],
    });
    this.show(find('from', 0), find('to', this.last));
    this.listen(canvas);
  }

  options() {
    const ticks = { precision: 0, maxRotation: 0, autoSkipPadding: 24, includeBounds: false };
    const options = drawing.options(this.data, ticks);
    options.interaction = { mode: 'index', intersect: false };
    Object.assign(options.plugins.tooltip, {
      filter: (item) => item.datasetIndex === 0,
      footerFont: { weight: 'normal' },
      callbacks: {
        title: (items) => items.map(({ raw }) => `${raw.point.label}  ${raw.point.date}`),
        label: ({ raw }) => raw.point.text,
        footer: (items) =>
          this.incidentsAt(items[0]?.raw.x).map((one) => `${one.kind}: ${one.text.slice(0, 70)}`),
      },
    });
    return options;
  }

  // Only the visible points, so that the y axis fits it.
  datasets() {
    const { scale, noise } = this.data;
    const line = (valueOf) =>
      this.points.slice(this.from, this.to + 1).map((point, at) => {
        const value = valueOf(point);
        return { x: this.from + at, y: value === null ? null : value / scale, point };
      });
    const edge = (side) => ({
      data: line(({ level }) => (level === null ? null : level * Math.exp(2 * side * noise))),
      backgroundColor: () => drawing.colour('accent', 0.14),
      borderWidth: 0,
      pointRadius: 0,
      pointHoverRadius: 0,
      stepped: 'middle',
    });
    const values = {
      data: line(({ value }) => value),
      borderColor: () => drawing.colour('accent'),
      backgroundColor: () => drawing.colour('accent'),
      borderWidth: 1.25,
      pointRadius: this.to - this.from < this.chart.width / 7 ? 2 : 0,
    };
    return noise ? [values, edge(-1), { ...edge(1), fill: '-1' }] : [values];
  }

  incidentsAt(index) {
    return this.data.incidents.filter((one) => one.index === index);
  }

  drawMarks(pen, area, { x }) {
    let free = 0; // Where the next symbol may start.
    for (const { kind, index } of this.data.incidents) {
      if (index < this.from || index > this.to) continue;
      const [sign, tone] = MARKS[kind];
      const at = x.getPixelForValue(index);
      drawing.upright(pen, area, at, drawing.colour(tone, 0.55), [3, 3]);
      if (free > at + 40) continue;
      pen.fillStyle = drawing.colour(tone);
      pen.fillText(sign, Math.max(at, free), area.top - 6);
      free = Math.max(at, free) + 12;
    }
    pen.fillStyle = drawing.colour('bad');
    for (let index = this.from; index <= this.to; ++index) {
      if (this.points[index].value !== null) continue;
      pen.fillText('✕', x.getPixelForValue(index), area.bottom - 4);
    }
    if (this.kept !== null && this.kept >= this.from && this.kept <= this.to) {
      drawing.upright(pen, area, x.getPixelForValue(this.kept), drawing.colour('text'));
    }
    if (this.drag) {
      pen.fillStyle = drawing.colour('accent', 0.15);
      const { start, end } = this.drag;
      pen.fillRect(start, area.top, end - start, area.bottom - area.top);
    }
  }

  show(from = this.from, to = this.to) {
    this.from = Math.max(0, Math.min(from, to));
    this.to = Math.min(this.last, Math.max(from, to));
    const { x, y } = this.chart.options.scales;
    x.min = this.from - 0.5;
    x.max = this.to + 0.5;
    // The axis spans at least the threshold, so that noise does not look like a change.
    const level = this.points[this.to].level / this.data.scale;
    const reach = (Math.abs(level) * this.data.threshold) / 2;
    y.suggestedMin = level ? level - reach : undefined;
    y.suggestedMax = level ? level + reach : undefined;
    y.beginAtZero = this.zero;
    this.chart.data.datasets = this.datasets();
    this.chart.update();
    this.describe();
    if (this.linked) this.writeAddress();
  }

  // Below the chart: the selected point with its links, or else the legend.
  describe() {
    const root = document.documentElement.dataset.root;
    const mark = (kind, text = kind) => element('span', text, { className: `mark ${kind}` });
    const readout = this.figure.querySelector('.readout');
    const point = this.points[this.kept];
    if (!point) {
      const kinds = new Set(this.data.incidents.map((one) => one.kind));
      readout.replaceChildren(...[...kinds].map((kind) => mark(kind)));
      return;
    }
    const parts = [
      element(point.url ? 'a' : 'span', point.label, { className: 'build', href: point.url }),
      element('b', point.text),
      element('span', point.date, { className: 'muted' }),
    ];
    if (this.kept > 0) {
      const builds = new URLSearchParams({ a: this.points[this.kept - 1].name, b: point.name });
      parts.push(element('a', 'Compare with the build before', { href: `${root}/compare?${builds}` }));
    }
    for (const one of this.incidentsAt(this.kept)) {
      parts.push(mark(one.kind));
      parts.push(element(one.case ? 'a' : 'span', one.text, { href: `${root}/cases/${one.case}` }));
    }
    readout.replaceChildren(...parts);
  }

  writeAddress() {
    const address = new URL(location);
    const zoomed = this.from > 0 || this.to < this.last;
    const view = {
      from: zoomed && this.points[this.from].name,
      to: zoomed && this.points[this.to].name,
      at: this.points[this.kept]?.name,
      zero: this.zero && '1',
    };
    for (const [key, value] of Object.entries(view)) {
      if (value) address.searchParams.set(key, value);
      else address.searchParams.delete(key);
    }
    history.replaceState(null, '', address);
    this.figure.querySelector('[data-zero]').setAttribute('aria-pressed', this.zero);
  }

  indexAt(pixel) {
    const index = Math.round(this.chart.scales.x.getValueForPixel(pixel));
    return Math.min(Math.max(index, this.from), this.to);
  }

  keep(index) {
    this.kept = Math.min(Math.max(index, 0), this.last);
    const shift = Math.min(this.kept - this.from, 0) + Math.max(this.kept - this.to, 0);
    this.show(this.from + shift, this.to + shift);
  }

  zoom(factor) {
    const middle = this.kept ?? this.to;
    const reach = Math.max(FEWEST_SHOWN, Math.round(factor * (this.to - this.from)));
    const from = Math.max(0, Math.min(middle - Math.floor(reach / 2), this.last - reach));
    this.show(from, from + reach);
  }

  endDrag() {
    if (!this.drag) return;
    const { start, end } = this.drag;
    this.drag = null;
    if (Math.abs(end - start) < SHORTEST_DRAG) this.keep(this.indexAt(start));
    else this.show(this.indexAt(start), this.indexAt(end));
  }

  press(event) {
    const step = (by) => this.keep(this.kept === null ? this.to : this.kept + by);
    const action = {
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
      '+': () => this.zoom(0.5),
      '=': () => this.zoom(0.5),
      '-': () => this.zoom(2),
      Escape: () => {
        this.kept = null;
        this.show(0, this.last);
      },
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  listen(canvas) {
    canvas.addEventListener('keydown', (event) => this.press(event));
    canvas.addEventListener('pointerdown', ({ button, offsetX, pointerId }) => {
      if (button !== 0) return;
      this.drag = { start: offsetX, end: offsetX };
      canvas.setPointerCapture(pointerId);
    });
    canvas.addEventListener('pointermove', ({ offsetX }) => {
      if (!this.drag) return;
      this.drag.end = offsetX;
      this.chart.draw();
    });
    canvas.addEventListener('pointerup', () => this.endDrag());
    canvas.addEventListener('pointercancel', () => (this.drag = null));
    canvas.addEventListener('dblclick', () => this.show(0, this.last));

    for (const button of this.figure.querySelectorAll('[data-last]')) {
      const count = Number(button.dataset.last);
      button.addEventListener('click', () => this.show(this.last + 1 - count, this.last));
    }
    this.figure.querySelector('[data-zero]')?.addEventListener('click', () => {
      this.zero = !this.zero;
      this.show();
    });
  }
}

document.querySelectorAll('[data-history]').forEach((canvas) => new HistoryChart(canvas));
