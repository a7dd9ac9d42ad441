package reports_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// crowded has two pairs that share a node. The slow one's outage differs from seed to seed, and a single replica's is the longest.
const crowded = `
apiVersion: upsim/v1
kind: Scenario
cluster:
  pools: [{name: worker, nodes: 1, labels: {pinned: "yes"}}, {name: spare, nodes: 1}]
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: brief, namespace: shop}, spec: {replicas: 2, selector: {matchLabels: {app: brief}},
     template: {metadata: {labels: {app: brief}}, spec: {containers: [{name: c, image: c}], affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
     {weight: 100, preference: {matchExpressions: [{key: pinned, operator: Exists}]}}]}}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: slow, namespace: shop}, spec: {replicas: 2, selector: {matchLabels: {app: slow}},
     template: {metadata: {labels: {app: slow}}, spec: {nodeSelector: {pinned: "yes"}, containers: [{name: c, image: c}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: single, namespace: shop}, spec: {selector: {matchLabels: {app: single}},
     template: {metadata: {labels: {app: single}}, spec: {nodeSelector: {pinned: "yes"}, containers: [{name: c, image: c,
     readinessProbe: {tcpSocket: {port: 1}, initialDelaySeconds: 300}}]}}}}
steps: [{updateNodes: true}]`

var _ = Describe("The page's answer, in a browser", Ordered, ContinueOnFailure, func() {
	var browser context.Context
	var outage string
	BeforeAll(func() {
		browser, outage = startBrowser(), savedFolder(recordedOutage("fixed", "as-reported"))
	})
	inSight := func(tab *browserTab, selector string) bool {
		return evaluated[bool](tab, `(({top, right}) => top >= 0 && top < innerHeight - 40 && right <= innerWidth)(document.querySelector(%q).getBoundingClientRect())`, selector)
	}
	address := func(tab *browserTab) string { return evaluated[string](tab, "location.hash") }
	goTo := func(tab *browserTab, hash string) {
		evaluated[string](tab, "location.hash = %q", hash)
		tab.settle()
	}

	It("puts the longest outage of any seed first, a single replica's too", func() {
		scenario, err := scenarios.Parse("crowded.yaml", []byte(crowded))
		Expect(err).NotTo(HaveOccurred())
		results := recordedRuns(scenario, scenarios.Options{Seed: 1}, scenarios.Options{Seed: 2}, scenarios.Options{Seed: 3}, scenarios.Options{Seed: 4})
		slowOn := func(run *scenarios.Result) invariant.Finding {
			return run.Violations[slices.IndexFunc(run.Violations, func(f invariant.Finding) bool { return f.Subject == "Deployment/shop/slow" })]
		}
		slices.SortFunc(results.Runs, func(a, b *scenarios.Result) int {
			return int((slowOn(a).To - slowOn(a).From) - (slowOn(b).To - slowOn(b).From))
		})
		worst := results.Runs[3]
		Expect(slowOn(worst).Message).NotTo(Equal(slowOn(results.Runs[0]).Message))

		tab := openReport(browser, savedFolder(results))
		Expect(tab.texts(".outages td:first-child")).To(HaveExactElements("Deployment/shop/single", "Deployment/shop/slow", "Deployment/shop/brief"))
		Expect(tab.texts(".finding .message")).To(HaveExactElements(slowOn(worst).Message, ContainSubstring("brief")))
		tab.click(".outages button", "slow")
		Expect(tab.texts(".caption")).To(ConsistOf(ContainSubstring(fmt.Sprint("seed ", worst.Seed))))
	})

	It("qualifies a fix as the terminal does, and draws a gap as no violation", func() {
		results := recordedOutage("as-reported")
		run := results.Runs[0]
		run.Violations[0].Fix = &invariant.Fix{Edits: []invariant.Edit{{Kind: "Pod", Namespace: "a", Name: "b", Delete: true}}, Trial: &invariant.Trial{Cures: true, Passes: true}}
		run.Warnings = append(run.Warnings, invariant.Finding{Invariant: "not-checked", Subject: "PodDisruptionBudget", Message: "the dump has none", From: 400, To: 500})
		var terminal strings.Builder
		run.Violations[0].Expected = false
		Expect(results.WriteText(&terminal, reports.TextOptions{})).To(Succeed())
		const words = "the rehearsal passes, as far as the dump shows"
		Expect(terminal.String()).To(ContainSubstring(words))

		tab := openReport(browser, savedFolder(results))
		tab.click(".finding button", "Show why")
		Expect(tab.texts("#detail")).To(ConsistOf(ContainSubstring(words)))
		tab.click(".warnings button", "PodDisruptionBudget")
		Expect(tab.texts(".finding")).To(HaveLen(1))
		Expect(tab.texts("#detail .tag")).To(ConsistOf("warning"))
		Expect(tab.texts(".band.warning")).NotTo(BeEmpty())
	})

	It("names the run level of a faulty write, and shows an added container field by field", func() {
		tab := openReport(browser, savedFolder(recordedRuns(libraryScenario("duplicate-named-port"), scenarios.Options{Variant: "as-reported"})))
		tab.click(".finding button", "Show why")
		Expect(tab.texts(".related .label")).To(ContainElement(HavePrefix("Run level")))
		Expect(evaluated[string](tab, `document.querySelector(".chain").textContent`)).To(MatchRegexp(`containers\[[\w-]+\]\.ports\[metrics\]`))
	})

	It("does not say that rows fared worst which are only the first", func() {
		scenario, err := scenarios.Parse("even.yaml", []byte(`{apiVersion: upsim/v1, kind: Scenario, steps: [{updateNodes: true}],
			cluster: {maxUnavailable: 30, timings: {reboot: 1m}, pools: [{name: worker, nodes: 30}]}}`))
		Expect(err).NotTo(HaveOccurred())
		Expect(openReport(browser, savedFolder(recordedRuns(scenario, scenarios.Options{}))).texts(".rest")).To(ConsistOf(Not(ContainSubstring("worst"))))
	})

	DescribeTable("brings an explanation into sight, and names the sides of a comparison", func(width int) {
		tab := openReport(browser, outage)
		tab.do(chromedp.EmulateViewport(int64(width), 800), chromedp.Focus(chromedp.ID("beside")), chromedp.KeyEvent(kb.ArrowDown))
		Expect(tab.texts("#sides span")).To(HaveExactElements(MatchRegexp("^Left: .*as-reported"), MatchRegexp("^Right: .*fixed")))
		tab.click(".finding button", "Show why")
		Expect(inSight(tab, "#detail h2")).To(BeTrue())
		Expect(evaluated[bool](tab, "document.documentElement.scrollWidth <= innerWidth")).To(BeTrue())
		Expect(evaluated[int](tab, `[...document.querySelectorAll(".bar")].filter((bar) => bar.innerText.startsWith("0 of 2")).flatMap((bar) => {
			const words = document.createRange();
			words.selectNodeContents(bar);
			const text = words.getBoundingClientRect();
			return [...document.querySelectorAll(".pin")].map((pin) => pin.getBoundingClientRect())
				.filter((pin) => pin.right > text.left && pin.left < text.left + 8 && pin.bottom > text.top + 3 && pin.top < text.bottom - 3);
		}).length`)).To(BeZero(), "a pin covers the count")
	}, Entry(nil, 390), Entry(nil, 960), Entry(nil, 1440))

	It("goes down Beside past the run that is shown, and closes the detail from the filter", func() {
		tab := openReport(browser, savedFolder(recordedOutage("as-reported", "fixed")))
		tab.do(chromedp.Focus(chromedp.ID("beside")), chromedp.KeyEvent(kb.ArrowDown))
		Expect(tab.texts(".caption")).To(HaveLen(2))
		tab.click(".finding button", "Show why")
		tab.click("#filter", "")
		tab.press(kb.Escape)
		Expect(tab.texts("#detail")).To(BeEmpty())
	})

	It("keeps its theme, variant and comparison through a reload", func() {
		tab := openReport(browser, outage)
		tab.click("#theme", "")
		tab.click(".finding button", "Show why")
		Expect(address(tab)).To(ContainSubstring("finding-"))
		tab.click(".variants button", "fixed")
		Expect(address(tab)).NotTo(ContainSubstring("finding-"))
		tab.do(chromedp.Focus(chromedp.ID("beside")), chromedp.KeyEvent(kb.ArrowDown))
		shown := func() []string { return tab.texts("#theme, .caption, .variant h2") }
		before := shown()
		Expect(before).To(HaveLen(4))
		tab.reload()
		Expect(shown()).To(Equal(before))
	})

	It("follows a link to a finding of a seed that it cannot draw, and says when there is no such finding", func() {
		results := recordedOutage("fixed")
		results.Runs = append(results.Runs, recordedOutage("as-reported").Runs...)
		tab := openReport(browser, savedFolder(results))
		finding := evaluated[string](tab, `document.querySelector(".finding button").dataset.story`)
		goTo(tab, "variant-0")
		Expect(tab.texts(".variant h2")).To(ConsistOf(ContainSubstring("fixed")))
		goTo(tab, "finding-"+finding)
		Expect(tab.texts(".variant h2")).To(ConsistOf(ContainSubstring("as-reported")))
		Expect(tab.texts(".caption")).NotTo(ContainElement(ContainSubstring("fixed")))
		goTo(tab, "finding-999")
		Expect(tab.texts("#notice")).To(ConsistOf(HavePrefix("This report has no finding 999")))
	})

	It("says what the scenario is about, and what its variant changes", func() {
		Expect(openReport(browser, outage).texts(".about")).To(HaveExactElements(
			HavePrefix("Both Prometheus replicas"), ContainSubstring("bugzilla.redhat.com"), ContainSubstring("puts back the bug unprotected-prometheus")))
	})

	It("gives a campaign's finding a file in the report, and a command that works from any folder", func() {
		const scenario = "name: shrunk\n"
		folder := campaignReport(shardFolder(0, func(*campaign.Summary) {}, scenario))
		tab := openReport(browser, folder)
		file := strings.TrimPrefix(tab.texts(".finding pre")[0], "upsim run ")
		Expect(filepath.Dir(file)).To(Equal(folder))
		Expect(os.ReadFile(file)).To(BeEquivalentTo(scenario))
		tab.click("summary", "shrunk to")
		Expect(tab.texts(".finding a")).To(ConsistOf(filepath.Base(file)))
	})
})
