// Draws a series' history with its noise band, annotations, tags and overlays. In a figure with
// `data-linked`, the URL holds the view: `from` and `to`, `at` for the selected point, `zero`, and
// `relative`, which shows each line as a percentage of its first visible value.
'use strict';

// These must match parts.css.
const MARKS = {
  change: ['◆', 'muted'],
  case: ['▲', 'bad'],
  dismissed: ['○', 'muted'],
  waiver: ['★', 'warn'],
  fix: ['✓', 'good'],
  partial: ['◐', 'warn'],
  machine: ['■', 'other'],
};
// The colour and the dashes of each overlay.
const OVERLAY_STYLES = [
  ['warn', []],
  ['good', [6, 3]],
  ['other', [2, 2]],
  ['bad', [10, 3, 2, 3]],
  ['text', [6, 3]],
  ['muted', []],
  ['warn', [2, 2]],
];
const LONGEST_TAG = 20;
const SHORTEST_DRAG = 8;
const FEWEST_SHOWN = 4;

class HistoryChart {
  constructor(canvas) {
    this.data = JSON.parse(canvas.dataset.history);
    this.points = this.data.points;
    this.last = this.points.length - 1;
    // Newest first. The tag of a commit that was not measured stands between two builds.
    this.tags = this.points
      .flatMap((point, index) => [[index - 0.5, point.tags_before], [index, point.tags]])
      .filter(([, tags]) => tags.length > 0)
      .reverse();
    this.figure = canvas.closest('figure');
    this.linked = 'linked' in this.figure.dataset;

    const asked = new URLSearchParams(this.linked ? location.search : '');
    const find = (key, otherwise) => {
      const index = this.points.findIndex((point) => point.name === asked.get(key));
      return index < 0 ? otherwise : index;
    };
    this.kept = find('at', null);
    this.zero = asked.has('zero');
    this.overlaid = this.data.overlays.length > 0;
    this.relative = this.overlaid && asked.has('relative');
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
    // Each tick has the build's date, and below it the build's name.
    ticks.callback = (index) => {
      const point = this.points[index];
      return point ? [point.date, point.label] : '';
    };
    const options = drawing.options(this.data, ticks);
    const withUnit = options.scales.y.ticks.callback;
    options.scales.y.ticks.callback = (value) =>
      this.relative ? `${Number(value.toPrecision(6))}%` : withUnit(value);
    if (this.tags.length > 0) options.layout.padding.top += 16;
    options.interaction = { mode: 'index', intersect: false };
    options.plugins.legend = {
      display: this.overlaid,
      position: 'bottom',
      onClick: null,
      labels: {
        color: drawing.colour('text'),
        boxHeight: 0,
        boxWidth: 24,
        filter: ({ datasetIndex }) => datasetIndex <= this.data.overlays.length,
      },
    };
    Object.assign(options.plugins.tooltip, {
      filter: ({ datasetIndex, raw }) => datasetIndex <= this.data.overlays.length && raw.y !== null,
      footerFont: { weight: 'normal' },
      callbacks: {
        title: (items) => {
          const point = this.points[items[0]?.raw.x];
          return point ? [point.label, point.date, ...point.tags.slice(0, 3)].join('  ') : '';
        },
        label: ({ raw, dataset }) => (this.overlaid ? `${dataset.label}: ` : '') + raw.point.text,
        footer: (items) =>
          this.incidentsAt(items[0]?.raw.x).map((one) => `${one.kind}: ${one.text.slice(0, 70)}`),
      },
    });
    return options;
  }

  // What the values of a line are divided by.
  scaleOf(points) {
    if (!this.relative) return this.data.scale;
    return (points.slice(this.from, this.to + 1).find(({ value }) => value)?.value ?? 1) / 100;
  }

  // Only the visible points, so that the y axis fits them. The noise band comes last.
  datasets() {
    const { noise } = this.data;
    const line = (valueOf, points = this.points) => {
      const scale = this.scaleOf(points);
      return points.slice(this.from, this.to + 1).map((point, at) => {
        const value = valueOf(point);
        return { x: this.from + at, y: value === null ? null : value / scale, point };
      });
    };
    const edge = (side) => ({
      data: line(({ level }) => (level === null ? null : level * Math.exp(2 * side * noise))),
      backgroundColor: () => drawing.colour('accent', 0.14),
      borderWidth: 0,
      pointRadius: 0,
      pointHoverRadius: 0,
      stepped: 'middle',
    });
    const curve = ({ label, points }, [tone, dashes]) => ({
      label,
      data: line(({ value }) => value, points),
      borderColor: () => drawing.colour(tone),
      backgroundColor: () => drawing.colour(tone),
      borderWidth: 1.25,
      borderDash: dashes,
      pointRadius: this.to - this.from < this.chart.width / 7 ? 2 : 0,
      spanGaps: points !== this.points,
    });
    return [
      curve(this.data, ['accent', []]),
      ...this.data.overlays.map((overlay, at) => curve(overlay, OVERLAY_STYLES[at])),
      ...(noise ? [edge(-1), { ...edge(1), fill: '-1' }] : []),
    ];
  }

  incidentsAt(index) {
    return this.data.incidents.filter((one) => one.index === index);
  }

  // Above the symbols. Where tags would collide, the newest keeps its label.
  drawTags(pen, area, x) {
    const label = drawing.labelRow(pen, area, area.top - 23);
    pen.fillStyle = drawing.colour('muted');
    for (const [index, tags] of this.tags) {
      if (index < this.from || index > this.to) continue;
      const at = x.getPixelForValue(index);
      const more = tags.length > 1 ? ` +${tags.length - 1}` : '';
      if (!label(drawing.shorten(tags[0], LONGEST_TAG) + more, at)) continue;
      drawing.upright(pen, { ...area, top: area.top - 19 }, at, drawing.colour('muted', 0.35));
    }
  }

  drawMarks(pen, area, { x }) {
    this.drawTags(pen, area, x);
    let free = 0; // Where the next symbol may start.
    for (const { kind, index } of this.data.incidents) {
      if (index < this.from || index > this.to) continue;
      const [sign, tone] = MARKS[kind];
      const at = x.getPixelForValue(index);
      drawing.upright(pen, area, at, drawing.colour(tone, 0.55), [3, 3]);
      if (free > Math.min(at + 40, area.right)) continue;
      pen.fillStyle = drawing.colour(tone);
      pen.fillText(sign, Math.max(at, free), area.top - 6);
      free = Math.max(at, free) + 14;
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
    const level = this.points[this.to].level / this.scaleOf(this.points);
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
    const { element } = drawing;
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
      ...point.tags.map((tag) => element('code', tag)),
      ...point.tags_before.map((tag) => element('span', `after ${tag}`, { className: 'muted' })),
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
      relative: this.relative && '1',
    };
    for (const [key, value] of Object.entries(view)) {
      if (value) address.searchParams.set(key, value);
      else address.searchParams.delete(key);
    }
    history.replaceState(null, '', address);
    this.figure.querySelector('[data-zero]').setAttribute('aria-pressed', this.zero);
    this.figure.querySelector('[data-relative]')?.setAttribute('aria-pressed', this.relative);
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
    for (const setting of ['zero', 'relative']) {
      this.figure.querySelector(`[data-${setting}]`)?.addEventListener('click', () => {
        this[setting] = !this[setting];
        this.show();
      });
    }
  }
}

document.querySelectorAll('[data-history]').forEach((canvas) => new HistoryChart(canvas));
