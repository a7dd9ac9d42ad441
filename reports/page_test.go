package reports_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

var _ = Describe("The page, in a browser", Ordered, ContinueOnFailure, func() {
	const markup = `</script></template><img src=x onerror="alert(1)"><!-- {{.}} &lt;`
	var browser context.Context
	var outage string

	BeforeAll(func() {
		browser, outage = startBrowser(), savedFolder(recordedOutage("fixed", "as-reported"))
	})

	It("tells why Prometheus went down", func() {
		tab := openReport(browser, outage)
		Expect(tab.texts(".top")).To(ConsistOf(ContainSubstring("Passed")))
		Expect(tab.texts(".finding")).To(ConsistOf(ContainSubstring("none of its 2 replicas was ready")))
		Expect(tab.texts(".heading .label")).To(ContainElements(
			HavePrefix("Violations"), HavePrefix("Cluster version"), HavePrefix("Run levels"), HavePrefix("Operators"), HavePrefix("Nodes"), HavePrefix("Ready replicas")))
		Expect(tab.texts(".tick")).To(ContainElement("0s"))

		tab.click(".finding button", "Show why")
		Expect(tab.texts("#detail > div > p")).To(ContainElement(ContainSubstring("the drain of worker-0")))
		Expect(tab.texts(".chain > li")).To(HaveExactElements(
			And(ContainSubstring("Node/worker-0"), ContainSubstring("cordon"), ContainSubstring("spec.unschedulable\ntrue")),
			ContainSubstring("evict Pod/openshift-monitoring/prometheus-k8s-0"),
			ContainSubstring("evict Pod/openshift-monitoring/prometheus-k8s-1"),
			And(ContainSubstring("0/6 nodes are available"), ContainSubstring("didn't match PersistentVolume's node affinity")),
		))
		Expect(tab.texts("#detail pre")).To(ContainElement("upsim run it"))
		Expect(tab.texts(".related")).To(ContainElements(
			And(HavePrefix("worker-0"), ContainSubstring("rebooting")), And(HavePrefix("prometheus-k8s"), ContainSubstring("0 of 2 ready"))))
		Expect(tab.texts(".tick")).NotTo(ContainElement("0s"), "the view goes to the violation")

		tab.click(".chain li:nth-child(2) summary", "changed")
		Expect(tab.texts(".chain li:nth-child(2) dt")).To(ContainElement("metadata.deletionTimestamp"))
	})

	It("hovers, zooms, filters and changes its theme", func() {
		tab := openReport(browser, outage)
		x, y := tab.middle(".bar", "rebooting")
		tab.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
		Expect(tab.texts("#tip")).To(ConsistOf(And(HavePrefix("Node/"), ContainSubstring("cordoned"), ContainSubstring("rebooting"))))

		whole := tab.texts(".tick")
		tab.do(chromedp.DragAndDropXY(x, y, x+100, y))
		Expect(tab.texts(".tick")).NotTo(ContainElements(whole[0]))
		tab.click("#fit-update", "")
		Expect(tab.texts(".tick")).To(Equal(whole))

		tab.click("#filter", "")
		tab.press("FailedSched")
		Expect(tab.texts(".row:not(.heading) .label")).To(ConsistOf(HavePrefix("prometheus-k8s")))
		tab.click(".row .label", "prometheus-k8s")
		Expect(tab.texts("#detail .item")).To(And(ContainElement(ContainSubstring("0/6 nodes")), Not(ContainElement(ContainSubstring("evict Pod")))))

		const background = `getComputedStyle(document.body).backgroundColor`
		before := evaluated[string](tab, background)
		tab.click("#theme", "")
		Expect(evaluated[string](tab, background)).NotTo(Equal(before))
	})

	It("shows two runs side by side, row for row", func() {
		tab := openReport(browser, outage)
		tab.do(chromedp.Focus(chromedp.ID("beside")), chromedp.KeyEvent(kb.ArrowDown))
		Expect(tab.texts(".caption")).To(HaveExactElements(ContainSubstring("as-reported, seed 1"), ContainSubstring("fixed, seed 1")))
		tab.click(".finding button", "Show why")
		Expect(tab.texts(".related .track:nth-child(2)")).To(ContainElement(ContainSubstring("0 of 2 ready")))
		Expect(tab.texts(".related .track:nth-child(3)")).To(And(ContainElement(ContainSubstring("1 of 2 ready")), Not(ContainElement(ContainSubstring("0 of 2")))))

		tab.click(".variants button", "fixed")
		Expect(tab.texts(".finding, #detail")).To(BeEmpty())
		Expect(tab.texts(".caption")).To(HaveExactElements(ContainSubstring("fixed, seed 1")))
	})

	It("can be used with the keyboard alone", func() {
		tab := openReport(browser, outage)
		const focused = `document.activeElement.id || document.activeElement.innerText`
		tabTo := func(target string) {
			GinkgoHelper()
			for i := 0; i < 30 && evaluated[string](tab, focused) != target; i++ {
				Expect(chromedp.Do(tab.context, chromedp.KeyEvent(kb.Tab))).To(Succeed())
			}
			Expect(evaluated[string](tab, focused)).To(Equal(target))
		}
		tabTo("Show why")
		tab.press(kb.Enter)
		Expect(evaluated[string](tab, focused)).To(Equal("detail"))
		tab.press(kb.Escape)
		Expect(tab.texts("#detail")).To(BeEmpty())
		Expect(evaluated[string](tab, focused)).To(Equal("Show why"))

		tabTo("chart")
		tab.press("0")
		whole := tab.texts(".tick")
		tab.press("+")
		Expect(tab.texts(".tick")).NotTo(Equal(whole))
		tab.press(kb.Home + kb.ArrowDown + kb.ArrowRight)
		Expect(tab.texts("#tip")).To(ConsistOf(ContainSubstring("none of its 2 replicas")))
		tab.press(kb.ArrowUp + kb.Enter)
		Expect(tab.texts(".row [data-look=violation]")).To(BeEmpty(), "the group is folded")
		tab.press(kb.Enter + kb.ArrowDown + kb.Enter)
		Expect(tab.texts(".chain > li")).To(HaveLen(4))
	})

	It("opens on the scenario that failed, and lists the variants of one at a time", func() {
		results, failed := recordedOutage("as-reported", "fixed"), recordedRuns(libraryScenario("duplicate-named-port"), scenarios.Options{Variant: "fixed", Defects: []string{"keep-dropped-ports"}})
		saved, err := reports.Load(savedFolder(results), savedFolder(failed))
		Expect(err).NotTo(HaveOccurred())
		tab := openReport(browser, savedFolder(saved.Results))
		Expect(tab.texts(".caption")).To(ConsistOf(HavePrefix("Failed duplicate-named-port/fixed")))
		Expect(tab.texts(".scenario b")).To(HaveExactElements("fixed"))
		tab.click("#scenarios button", "prometheus-outage")
		Expect(tab.texts(".scenario b")).To(HaveExactElements("as-reported", "fixed"))
		Expect(tab.texts(".caption")).To(ConsistOf(HavePrefix("Passed prometheus-outage/as-reported")))
	})

	It("says which seeds it cannot draw, and still tells their causes", func() {
		results := recordedOutage("fixed")
		results.Runs = append(results.Runs, recordedOutage("as-reported").Runs...)
		tab := openReport(browser, savedFolder(results))
		tab.click(".finding button", "Show why")
		Expect(tab.texts("#detail")).To(ConsistOf(And(ContainSubstring("0/6 nodes are available"), ContainSubstring("was not recorded"))))
		tab.click(".variants button", "fixed")
		Expect(tab.texts("#recorded")).To(ConsistOf(HavePrefix("1 of 2 runs can be drawn")))
	})

	It("keeps a large group short until it is opened", func() {
		scenario, err := scenarios.Parse("wide.yaml", []byte(`{apiVersion: upsim/v1, kind: Scenario, steps: [{updateNodes: true}],
			cluster: {maxUnavailable: 20, pools: [{name: master, nodes: 3}, {name: worker, nodes: 97}]}}`))
		Expect(err).NotTo(HaveOccurred())
		tab := openReport(browser, savedFolder(recordedRuns(scenario, scenarios.Options{})))
		Expect(tab.texts(".heading")).To(ContainElement(MatchRegexp(`(?s)^Nodes 100.*up to 2\d out of service`)))
		tab.click(".rest .label", "Show 93 more")
		Expect(len(tab.texts(".row"))).To(BeNumerically("~", 50, 20), "only the rows in sight are drawn")
		tab.press("/worker-96")
		Expect(tab.texts(".row")).To(ContainElement(And(HavePrefix("worker-96"), ContainSubstring("rebooting"))))
	})

	It("shows markup from the input as text", func() {
		quoted, err := json.Marshal(markup + "\u202e")
		Expect(err).NotTo(HaveOccurred())
		scenario, err := scenarios.Parse("hostile.yaml", fmt.Appendf(nil, `{apiVersion: upsim/v1, kind: Scenario,
			cluster: {objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "<img src=x>"}}]},
			steps: [{updateNodes: true}, {after: 1m, patch: {object: "ClusterRole/<img src=x>", with: {metadata: {annotations: {note: %s}}}}}]}`, quoted))
		Expect(err).NotTo(HaveOccurred())
		hostile := invariant.Invariant{Name: "hostile", Start: func(judge invariant.Judge) {
			judge.View().Watch(kube.ClusterRoles.GroupKind, func(kube.Change) {
				judge.Violate(markup, markup+"\u202e", markup)
				judge.Warn(markup, markup)
			})
		}}
		results := recordedRuns(scenario, scenarios.Options{Invariants: []invariant.Invariant{hostile}})
		results.Runs[0].Scenario, results.Runs[0].Replay = markup, markup

		tab := openReport(browser, savedFolder(results))
		tab.click(".warnings summary", "hostile")
		tab.click(".finding button", "Show why")
		x, y := tab.middle(".row [data-look=violation]", "")
		tab.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
		for _, place := range []string{"h1", ".warnings li", ".caption", ".label small", "#detail pre"} {
			Expect(tab.texts(place)).To(ContainElement(ContainSubstring(markup)), place)
		}
		for _, place := range []string{".message", "#tip", ".diff ins"} {
			Expect(tab.texts(place)).To(ContainElement(ContainSubstring(markup+`\u202e`)), place)
		}
		Expect(tab.texts(".chain code")).To(ConsistOf("ClusterRole/<img src=x>"))
		Expect(evaluated[int](tab, `document.images.length`)).To(BeZero())
	})

	It("shows a campaign's findings, runs and situations", func() {
		scenario := "name: shrunk\ndescription: " + markup + "\n"
		change := func(s *campaign.Summary) { s.Findings[0].Subject = markup }
		tab := openReport(browser, campaignReport(shardFolder(0, change, scenario), shardFolder(1, change, scenario)))
		Expect(tab.texts("h1")).To(ConsistOf("1 finding in 800 runs of generated scenarios"))
		Expect(tab.texts(".finding")).To(ConsistOf(And(ContainSubstring(markup), ContainSubstring("14 runs"), ContainSubstring("upsim run "))))
		tab.click("summary", "shrunk to 2 lines")
		Expect(tab.texts("details pre")).To(ConsistOf(scenario))
		Expect(tab.texts("#reached tr")).To(ContainElement(MatchRegexp(`eviction-refused\s+200`)))
		Expect(tab.texts("#never li")).To(And(ContainElement("preemption"), Not(ContainElement("eviction-refused"))))
		Expect(strings.Fields(evaluated[string](tab, `document.querySelector("polyline").getAttribute("points")`))).To(HaveExactElements("0,200", "300,125", "600,0"))
	})

	It("does not pass a campaign that lacks a shard", func() {
		tab := openReport(browser, campaignReport(shardFolder(0, func(s *campaign.Summary) { s.Findings = nil }, "")))
		Expect(tab.texts(".verdict")).To(ConsistOf("Inconclusive"))
		Expect(tab.texts(".caution")).To(ConsistOf(ContainSubstring("1/2 of seed 1")))
	})
})
