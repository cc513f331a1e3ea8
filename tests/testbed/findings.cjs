// Prints, as JSON, what a report's plots and its graph of kinds show: findings.cjs REPORT
const { pathToFileURL } = require('node:url');
const withPage = require('./browser.cjs');

const address = pathToFileURL(process.argv[2]).href;

// Runs in the page. It notes on each canvas the text, the points and the axis that were last drawn there.
function watchDrawing() {
  const pen = CanvasRenderingContext2D.prototype;
  const watch = (name, note) => {
    const draw = pen[name];
    pen[name] = function watched(...values) {
      note(this.canvas, ...values);
      return draw.apply(this, values);
    };
  };
  watch('scale', (canvas) => { canvas.drawn = { labels: [], dots: [], rings: [] }; });
  watch('fillText', ({ drawn }, text) => drawn.labels.push(text));
  watch('arc', ({ drawn }, x, y, radius) => (radius > 5 ? drawn.rings : drawn.dots).push([x, y]));
  watch('fillRect', ({ drawn }, x, y, width, height) => {
    if (width === height) drawn.dots.push([x + width / 2, y + height / 2]);
    if (height === 1 && width > 100) drawn.axis = { left: x, right: x + width, bottom: y };
  });
}

function describePlot({ ariaLabel, drawn: { labels, dots, rings, axis } }) {
  const room = dots.reduce((least, [x, y]) => Math.min(least, x - axis.left, axis.right - x, axis.bottom - y, y), Infinity);
  return { title: ariaLabel, labels, dots: dots.length, rings: rings.length, room, ring: rings[0] };
}

function describeKind(group) {
  const [name, counts] = [...group.querySelectorAll('text')].map((text) => text.textContent);
  return { name, counts, failed: group.classList.contains('failed'), left: group.getBoundingClientRect().left };
}

withPage((url) => url.href === address, async (page, refused) => {
  const seen = { errors: [], refused };
  page.on('pageerror', (error) => seen.errors.push(error.message));
  page.on('console', (message) => seen.errors.push(message.text()));
  await page.addInitScript(watchDrawing);
  await page.goto(address);
  const each = async (selector, describe) => Promise.all((await page.locator(selector).all()).map((found) => found.evaluate(describe)));
  seen.plots = await each('figure canvas', describePlot);
  seen.kinds = await each('#graph .kind', describeKind);
  seen.arrows = await page.locator('#graph .edge').count();
  seen.best = await page.locator('#results .best').allTextContents();
  seen.injected = await page.locator('b, i').count();
  if (seen.plots[0]?.ring) {
    const [x, y] = seen.plots[0].ring;
    await page.locator('#results canvas').first().hover({ position: { x, y } });
    seen.tip = await page.locator('#tip').textContent();
    await page.locator('#results select').first().selectOption('greatest is best');
    seen.reversed = await page.locator('#results .best').first().textContent();
  }
  await page.mouse.move(0, 0);
  await page.setViewportSize({ width: 400, height: 760 });
  seen.fitsAPhone = await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
  console.log(JSON.stringify(seen));
});
