// Drives Chromium for Python: each line in is [method, arguments...], and each line out its result.
const readline = require("readline");
const { chromium } = require("playwright-core");

async function main() {
  const browser = await chromium.launch({ executablePath: process.argv[2], args: ["--no-sandbox"] });
  let page, log;
  const own = {
    async fresh() {
      await page?.close();
      page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
      page.setDefaultTimeout(Number(process.argv[3]));
      log = { requests: [], errors: [] };
      page.on("request", (request) => log.requests.push(request.url()));
      page.on("pageerror", (error) => log.errors.push(error.stack));
      page.on("console", (line) => line.type() === "error" && log.errors.push(line.text()));
    },
    log: () => log,
    key: (key) => page.keyboard.press(key),
    clickAt: (x, y) => page.mouse.click(x, y),
  };
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [method, ...rest] = JSON.parse(line);
    try {
      const result = await (own[method] ? own[method](...rest) : page[method](...rest));
      console.log(JSON.stringify({ result: ["evaluate", "log"].includes(method) ? result : null }));
    } catch (error) {
      console.log(JSON.stringify({ error: `${error} ${log?.errors}` }));
    }
  }
  await browser.close();
}

main();
