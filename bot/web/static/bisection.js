// Draws a bisection: each measured build with its runs and their median, and the culprit.
'use strict';

function drawBisection(canvas) {
  const data = JSON.parse(canvas.dataset.bisection);
  const { points, scale } = data;
  const tone = (point) => ({ '': 'accent', culprit: 'bad' })[point?.role] ?? 'warn';
  const colourOf = (opacity) => (dot) => drawing.colour(tone(points[dot.raw?.build]), opacity);

  // Runs are drawn side by side, in order, so that none hides another.
  const runs = points.flatMap((point, build) =>
    point.runs.map((value, run) => ({
      x: build + 0.5 * ((run + 0.5) / point.runs.length - 0.5),
      y: value / scale,
      build,
    })),
  );

  const options = drawing.options(data, { maxRotation: 90, autoSkipPadding: 4 });
  Object.assign(options.scales.x, {
    min: -0.6,
    max: points.length - 0.4,
    afterBuildTicks: (axis) => (axis.ticks = points.map((_, value) => ({ value }))),
  });
  options.interaction = { mode: 'nearest', axis: 'x', intersect: false };
  options.plugins.tooltip.callbacks = {
    title: ([{ raw }]) => `${points[raw.build].label}  ${points[raw.build].subject.slice(0, 70)}`,
    label: ({ raw }) => `${points[raw.build].text}, the median of ${points[raw.build].runs.length}`,
  };

  const verdicts = drawing.overlay('verdicts', (pen, area, { x, y }) => {
    const width = x.getPixelForValue(1) - x.getPixelForValue(0);
    points.forEach((point, build) => {
      const middle = x.getPixelForValue(build);
      const before = points[build - 1];
      // A published build is never compared with a compiled one.
      if (before && before.published !== point.published) {
        drawing.upright(pen, area, middle - width / 2, drawing.colour('muted'), [3, 3]);
      }
      if (point.role) {
        pen.fillStyle = drawing.colour(tone(point), 0.1);
        pen.fillRect(middle - width / 2, area.top, width, area.bottom - area.top);
      }
      pen.fillStyle = drawing.colour(tone(point));
      if (point.value === null) {
        pen.fillText('✕', middle, area.bottom - 6);
      } else {
        const level = y.getPixelForValue(point.value / scale);
        pen.fillRect(middle - 0.35 * width, level - 1, 0.7 * width, 2);
      }
    });
    // Where labels would collide, the case's own culprit keeps its label.
    const label = drawing.labelRow(pen, area, area.top - 7);
    for (const role of ['culprit', 'candidate', 'another_culprit']) {
      points.forEach((point, build) => {
        if (point.role !== role || points[build - 1]?.role === role) return;
        pen.fillStyle = drawing.colour(tone(point));
        label(role.replace('_', ' '), x.getPixelForValue(build));
      });
    }
  });

  return new Chart(canvas, {
    type: 'scatter',
    data: { datasets: [{ data: runs, backgroundColor: colourOf(0.5), pointBorderWidth: 0 }] },
    options,
    plugins: [verdicts],
  });
}

document.querySelectorAll('[data-bisection]').forEach(drawBisection);
