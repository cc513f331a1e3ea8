// Draws axes, the frame of a plot, and the plots of use against a numeric. An axis has ticks, each [value, label], and
// place(), which takes a value to between 0 and 1.
const timeUnits = [[864e8, 'd'], [36e8, 'h'], [6e7, 'min'], [1e6, 's'], [1e3, 'ms'], [1, '\u00b5s']];
const sizeUnits = ['TiB', 'GiB', 'MiB', 'KiB', 'B'].map((name, i) => [1024 ** (4 - i), name]);
const plots = []; // each draws one plot again

function plain(number, digits = 12) {
  const rounded = +number.toPrecision(digits);
  const isExtreme = rounded !== 0 && (Math.abs(rounded) < 1e-3 || Math.abs(rounded) >= 1e6);
  return isExtreme ? rounded.toExponential().replace('+', '') : String(rounded);
}

function rangeOf(values) {
  return values.reduce(([least, most], value) => [Math.min(least, value), Math.max(most, value)], [Infinity, -Infinity]);
}

// The ticks are at most about `count` multiples of 1, 2 or 5, in the largest unit of which the range holds three.
function roundTicks(from, to, count, units = [[1, '']]) {
  const [unit, name] = units.find(([amount]) => to >= 3 * amount) ?? units.at(-1);
  const span = (to - from) / unit;
  const power = 10 ** Math.floor(Math.log10(span / count));
  const step = [1, 2, 5].map((times) => times * power).find((each) => span / each <= count) ?? 10 * power;
  const first = Math.ceil(from / unit / step);
  return Array.from({ length: count + 2 }, (_, i) => (first + i) * step).filter((tick) => tick * unit <= to)
    .map((tick) => [tick * unit, `${plain(tick)} ${name}`.trim()]);
}

// The axis reaches a little beyond the values, so that no point lies on the frame.
function linearAxis([least, most], units, margin = 0.07) {
  const room = (most - least > Math.abs(most) * 1e-9 ? most - least : Math.abs(most) || 1) * margin;
  const [from, to] = [least - room, most + room];
  const ticks = roundTicks(from, to, 6, units).filter(([value]) => value >= 0 || least < 0);
  return { ticks, place: (value) => (value - from) / (to - from) };
}

function logAxis([least, most], margin = 0.07) {
  const { place } = linearAxis([Math.log10(least), Math.log10(most)], undefined, margin);
  const decades = Math.log10(most / least);
  const stride = Math.ceil(decades / 6);
  const ticks = [];
  for (let power = Math.floor(Math.log10(least) / stride) * stride; power <= Math.log10(most) + 1; power += stride) {
    for (const times of decades < 3 ? [1, 3] : [1]) ticks.push([times * 10 ** power, plain(times * 10 ** power)]);
  }
  const axis = { place: (value) => place(Math.log10(value)) };
  return { ...axis, ticks: ticks.filter(([value]) => axis.place(value) >= 0 && axis.place(value) <= 1) };
}

function drawGridLine(pen, x, y, width, label) {
  pen.fillStyle = colour('rule');
  pen.fillRect(x, Math.round(y), width, 1);
  pen.fillStyle = colour('faint');
  pen.textAlign = 'right';
  pen.fillText(label, x - 6, y);
}

// Draws the axes, and returns the pen, the plot's width, and a function from values to pixels.
function frame(canvas, xAxis, yAxis, xTitle) {
  const { pen, width } = surface(canvas, 240);
  const left = 10 + Math.max(24, ...yAxis.ticks.map(([, label]) => pen.measureText(label).width));
  const [across, bottom] = [width - left - 12, 200];
  const [xOfValue, yOfValue] = [(x) => left + xAxis.place(x) * across, (y) => bottom - yAxis.place(y) * (bottom - 8)];
  for (const [value, label] of yAxis.ticks) drawGridLine(pen, left, yOfValue(value), across, label);
  pen.fillStyle = colour('faint');
  pen.fillRect(left, bottom, across, 1);
  pen.textAlign = 'center';
  let taken = -Infinity; // a label that would run into the one before it is left out
  for (const [value, label] of xAxis.ticks) {
    const [x, half] = [xOfValue(value), pen.measureText(label).width / 2];
    const middle = Math.min(Math.max(x, half), width - half);
    pen.fillRect(Math.round(x), bottom, 1, 4);
    if (middle - half < taken + 6) continue;
    pen.fillText(label, middle, bottom + 13);
    taken = middle + half;
  }
  pen.fillText(xTitle, left + across / 2, bottom + 31);
  return { pen, across, at: (x, y) => [xOfValue(x), yOfValue(y)] };
}

// Each point is [numeric, use, bound], in order of the numeric.
function addFit({ title, numeric, model, resource, points }) {
  const figure = add(byId('fits'), 'figure');
  add(figure, 'figcaption', { textContent: shortName(title) });
  const canvas = add(figure, 'canvas', { role: 'img', ariaLabel: `${title} against ${numeric}` });
  add(figure, 'div', { className: 'hint', textContent: `The line is the bound: ${model}.` });
  const xAxis = linearAxis([points[0][0], points.at(-1)[0]], numeric.endsWith('bytes') ? sizeUnits : undefined, 0.03);
  const top = rangeOf(points.flatMap((point) => point.slice(1)))[1];
  const yAxis = linearAxis([0, top], resource === 'memory' ? sizeUnits : timeUnits.map(([us, name]) => [us / 1e6, name]), 0.04);
  plots.push(() => {
    const { pen, at } = frame(canvas, xAxis, yAxis, numeric);
    pen.strokeStyle = '#e9a23b';
    pen.beginPath();
    for (const [x, used, bound] of points) {
      pen.fillStyle = used > bound ? '#d9534f' : '#5b8fd6a0';
      pen.fillRect(...at(x, used).map((pixel) => pixel - 1.5), 3, 3);
      pen.lineTo(...at(x, bound));
    }
    pen.stroke();
  });
}
if (data.fits.length > 0) add(byId('fits'), 'h2', { textContent: `Use and its bound, at a risk of ${+(100 * data.risk).toPrecision(3)}%` });
data.fits.forEach(addFit);
