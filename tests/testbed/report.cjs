// Uses a report as a reader would, and prints what happened as JSON: report.cjs REPORT [SCREENSHOT]
const { pathToFileURL } = require('node:url');
const withPage = require('./browser.cjs');

const [report, screenshot] = process.argv.slice(2);
const address = pathToFileURL(report).href;

withPage((url) => url.href === address, async (page, refused) => {
  const seen = { errors: [], refused };
  page.on('pageerror', (error) => seen.errors.push(error.message));
  page.on('console', (message) => seen.errors.push(message.text()));
  await page.goto(address);
  if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });
  const picture = (id) => page.evaluate((name) => document.getElementById(name).toDataURL(), id);
  const firstTask = () => page.locator('#tasks td').first().textContent();

  const before = [await picture('timeline'), await picture('memory')];
  await page.locator('#timeline').hover({ position: { x: 135, y: 8 } });
  seen.tip = await page.locator('#tip').textContent();
  await page.mouse.wheel(0, -100);
  await page.click('#zoom-in');
  seen.zoomed = before[0] !== await picture('timeline') && before[1] !== await picture('memory');
  await page.click('#zoom-all');
  await page.locator('#timeline').click({ position: { x: 135, y: 8 } });
  seen.clicked = await page.locator('#details h2').textContent();
  await page.keyboard.press('Escape');
  seen.longest = await firstTask();
  await page.locator('#tasks th button').first().click();
  seen.alphabetical = await firstTask();
  seen.rows = await page.locator('#tasks tbody tr').count();
  seen.injected = await page.locator('img').count();
  seen.plots = await page.locator('#fits canvas').count();
  seen.advice = await page.locator('#advice li').allTextContents();
  seen.colours = await page.locator('#legend .key').count();
  if (process.env.FIND) {
    await page.fill('#find', process.env.FIND);
    await page.keyboard.press('Enter');
    seen.details = await page.locator('#details').innerText();
  }
  await page.setViewportSize({ width: 400, height: 760 });
  seen.fitsAPhone = await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
  console.log(JSON.stringify(seen));
});
