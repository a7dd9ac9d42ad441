
// The address holds what is shown, so that it can be passed on.

function writeAddress() {
  const [run, beside] = state.shown.map((each) => runs.indexOf(each));
  const parts = Object.entries({ variant: state.variant, run, beside, finding: state.finding }).filter(([, value]) => value !== undefined);
  history.replaceState(history.state, "", "#" + parts.map((part) => part.join("-")).join("&"));
  byId("notice").hidden = true;
}

function followAddress() {
  const asked = new Map(location.hash.slice(1).split("&").filter(Boolean).map((part) => part.split("-")));
  const at = (list, name) => (/^\d+$/.test(asked.get(name)) ? list[asked.get(name)] : undefined);
  const found = {
    variant: at(document.querySelectorAll(".variant"), "variant"), run: at(runs, "run"), beside: at(runs, "beside"),
    finding: at(document.querySelectorAll("template[id^=story-]"), "finding"),
  };
  state.shown = [];
  chooseVariant(found.variant ?? document.querySelector(".variant[data-first]"));
  if (found.run || found.beside) showRuns(found.run ?? state.shown[0], found.beside);
  if (found.finding) chooseStory(asked.get("finding"));
  const missing = [...asked].filter(([name]) => !Object.hasOwn(found, name) || !found[name]).map((part) => part.join(" ").trim());
  byId("notice").textContent = printable(`This report has no ${missing.join(" and no ")}. The link may be to another report.`);
  byId("notice").hidden = missing.length === 0;
}
