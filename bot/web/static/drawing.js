// Code that the charts share. It works with Chart.js 3 and 4, and never sets untrusted text as HTML.
'use strict';

const drawing = {
  style: () => getComputedStyle(document.body),

  element: (tag, text, attributes = {}) =>
    Object.assign(document.createElement(tag), { textContent: text }, attributes),

  // Reads a CSS variable from base.css, for the current colour scheme.
  colour(name, opacity = 1) {
    let hex = drawing.style().getPropertyValue(`--${name}`).trim();
    if (hex.length === 4) hex = hex.replace(/[^#]/g, '$&$&');
    return hex + Math.round(255 * opacity).toString(16).padStart(2, '0');
  },

  // The x axis counts the builds from zero, and shows their labels.
  options({ points, unit }, xTicks) {
    const text = () => drawing.colour('muted');
    Chart.defaults.font.family = drawing.style().fontFamily;
    return {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 22, right: 8 } },
      scales: {
        x: {
          type: 'linear',
          grid: { display: false, drawBorder: false },
          border: { display: false },
          ticks: { color: text, callback: (index) => points[index]?.label ?? '', ...xTicks },
        },
        y: {
          grace: '8%',
          grid: { color: () => drawing.colour('rule'), drawBorder: false, drawTicks: false },
          border: { display: false },
          ticks: {
            color: text,
            padding: 8,
            maxTicksLimit: 7,
            callback: (value) => `${Number(value.toPrecision(6))} ${unit}`,
          },
        },
      },
      plugins: { legend: { display: false }, tooltip: { displayColors: false } },
    };
  },

  // Calls `draw` with a clean canvas state whenever the chart is drawn.
  overlay: (id, draw) => ({
    id,
    afterDatasetsDraw(chart) {
      chart.ctx.save();
      chart.ctx.font = `600 12px ${Chart.defaults.font.family}`;
      chart.ctx.textAlign = 'center';
      draw(chart.ctx, chart.chartArea, chart.scales);
      chart.ctx.restore();
    },
  }),

  // Returns a function that writes centred labels along one line. It keeps each within the chart,
  // and leaves out any that would touch an earlier one.
  labelRow(pen, area, y) {
    const taken = [];
    return (text, x) => {
      const width = pen.measureText(text).width;
      const left = Math.max(area.left, Math.min(x - width / 2, area.right - width));
      if (taken.some(([from, to]) => left < to + 8 && left + width > from - 8)) return false;
      taken.push([left, left + width]);
      pen.fillText(text, left + width / 2, y);
      return true;
    };
  },

  shorten: (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text),

  upright(pen, area, x, colour, dashes = []) {
    pen.strokeStyle = colour;
    pen.setLineDash(dashes);
    pen.beginPath();
    pen.moveTo(x, area.top);
    pen.lineTo(x, area.bottom);
    pen.stroke();
  },
};

matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
  for (const chart of Object.values(Chart.instances)) chart.update();
});
