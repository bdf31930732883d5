// Appended to a report by test_html.py: what a test's steps may use, and how their result gets out.
/* exported browse, click, search */
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const click = (selector, text = "") => all(selector)
  .find((element) => element.textContent.startsWith(text)).click();

function search(words) {
  const [input] = all("#search");
  input.value = words;
  input.dispatchEvent(new Event("input"));
}

function browse(steps) {
  const errors = [];
  addEventListener("error", (event) => errors.push(event.message));
  // Chromium prints the page once it has loaded, and an open frame keeps it loading.
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.contentDocument.open();
  const poll = setInterval(() => {
    if (!document.body.dataset.state) return;
    clearInterval(poll);
    let result = null;
    try {
      if (document.body.dataset.state !== "ready") throw texts("#notices li");
      result = steps();
    } catch (error) {
      errors.push(String(error));
    }
    document.body.textContent = `RESULT:${encodeURIComponent(JSON.stringify({result, errors}))}:`;
  }, 10);
}
