package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/upsim/upsim/reports/internal/timeline"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

const (
	// mostCards is how many violations a variant shows before the timeline.
	mostCards = 4
	// mostListed bounds each list of findings, and so the page of a large cluster.
	mostListed = 200
)

// resultsPage is what page/results.html shows.
type resultsPage struct {
	Verdict  scenarios.Verdict
	Headline string
	// Scenarios has the variants of each scenario.
	Scenarios []variantViews
	Variants  variantViews
	Runs      []runView
	Timelines []*timeline.Timeline
	RunCount  int
	Stories   []*storyView

	recorded map[*scenarios.Result]int
	told     map[storyKey]*storyView
}

type variantView struct {
	Index int
	// Run is the recorded run to draw first, or -1.
	Run                                     int
	Verdict                                 scenarios.Verdict
	Scenario, Name, Gist, Headline, Setting string
	About                                   scenarios.About
	Outages                                 []outageView
	Reasons, Footnotes                      []remark
	Violations, MoreViolations              findingList
	Warnings                                []findingList
	Replay                                  string
}

type outageView struct {
	outage
	Story int
}

type variantViews []*variantView

// Telling is the variant to open on: the first with the worst verdict or, if
// all passed, with a violation.
func (all variantViews) Telling() *variantView {
	rank := func(v *variantView) int {
		return 2*slices.Index([]scenarios.Verdict{scenarios.Passed, scenarios.Inconclusive, scenarios.Failed}, v.Verdict) + min(v.Violations.Count, 1)
	}
	return slices.MaxFunc(all, func(a, b *variantView) int { return rank(a) - rank(b) })
}

// findingList has the first of Count findings. The rest are Untold.
type findingList struct {
	Findings      []findingView
	Count, Untold int
}

// findingView is a finding as its variant lists it.
type findingView struct {
	*storyView
	// Share says how many of the seeds had it.
	Share string
}

// runView is what the script needs to know of a recorded run.
type runView struct {
	Label      string            `json:"label"`
	Variant    int               `json:"variant"`
	Verdict    scenarios.Verdict `json:"verdict"`
	Outcome    invariant.Outcome `json:"outcome"`
	Start      float64           `json:"start"`
	Ended      float64           `json:"ended"`
	Length     float64           `json:"length"`
	Trace      string            `json:"trace"`
	Violations []violationView   `json:"violations"`
}

type violationView struct {
	// Story is -1 if the page has no room for it.
	Story     int     `json:"story"`
	Invariant string  `json:"invariant"`
	Subject   string  `json:"subject"`
	From      float64 `json:"from"`
	To        float64 `json:"to"`
	Message   string  `json:"message"`
}

func writeResultsPage(w io.Writer, r *Results, timelines []savedTimeline) error {
	page := &resultsPage{
		Verdict: r.Verdict(), RunCount: len(r.Runs), Runs: make([]runView, len(timelines)),
		recorded: map[*scenarios.Result]int{}, told: map[storyKey]*storyView{},
	}
	for i, saved := range timelines {
		page.recorded[r.Runs[saved.Run]], page.Runs[i].Trace = i, saved.Trace
		page.Timelines = append(page.Timelines, saved.Timeline)
	}
	all := seriesOf(r.Runs)
	for _, runs := range all {
		page.addVariant(runs)
	}
	for i, recorded := range page.Timelines {
		page.Timelines[i] = &timeline.Timeline{Lanes: recorded.Lanes} // the stories have the steps
	}
	page.Scenarios = grouped[variantViews](page.Variants, func(v *variantView) string { return v.Scenario })
	if page.Headline = all[0].headline(); len(all) > 1 {
		page.Headline = overallHeadline(all)
	}
	return writePage(w, "results", frame[*resultsPage]{Title: string(page.Verdict) + ": " + page.Headline, Build: r.builtBy(), Body: page},
		[]string{"page.css", "timeline.css"}, []string{"page.js", "lanes.js", "draw.js", "timeline.js", "address.js", "input.js"})
}

func (p *resultsPage) addVariant(runs series) {
	view := &variantView{
		Index: len(p.Variants), Run: -1, Verdict: worstVerdict(runs), Scenario: runs[0].Scenario, Name: runs[0].Variant,
		Gist: runs.gist(), Headline: runs.headline(), Setting: runs.setting(),
		Reasons: runs.reasons(), Footnotes: runs.footnotes(), Replay: runs.telling().Replay, About: runs[0].About,
	}
	if view.Name == "" {
		view.Name = updateOf(runs[0])
	}
	p.Variants = append(p.Variants, view)

	outages := runs.outages()
	for _, row := range outages[:min(len(outages), mostListed)] {
		view.Outages = append(view.Outages, outageView{row, p.story(row.seen.run, row.seen.Finding).ID})
	}
	violations := runs.violations()
	cards := min(len(violations), mostCards)
	view.Violations, view.MoreViolations = p.listed(runs, violations[:cards]), p.listed(runs, violations[cards:])
	for _, kind := range grouped[[]sighting](withoutOutages(runs.warnings()), func(seen sighting) string { return seen.Invariant }) {
		view.Warnings = append(view.Warnings, p.listed(runs, kind))
	}

	telling := runs.telling()
	if len(outages) > 0 && outages[0].seen.run.Verdict == telling.Verdict {
		telling = outages[0].seen.run
	}
	for _, run := range runs {
		index, recorded := p.recorded[run]
		if !recorded {
			continue
		}
		if view.Run < 0 || run == telling {
			view.Run = index
		}
		p.Runs[index] = p.runView(run, view.Index, p.Runs[index].Trace)
	}
}

func (p *resultsPage) listed(runs series, sightings []sighting) findingList {
	views := make([]findingView, min(len(sightings), mostListed))
	for i, seen := range sightings[:len(views)] {
		if views[i].storyView = p.story(seen.run, seen.Finding); len(runs) > 1 {
			views[i].Share = runs.share(seen.seeds, seen.first)
		}
	}
	return findingList{views, len(sightings), len(sightings) - len(views)}
}

func (p *resultsPage) runView(run *scenarios.Result, variant int, trace string) runView {
	view := runView{
		Label: labelOf(run), Variant: variant, Verdict: run.Verdict, Outcome: run.Outcome, Trace: trace,
		Start: run.StartSeconds, Ended: run.OutcomeSeconds, Length: run.VirtualSeconds, Violations: []violationView{},
	}
	for i, finding := range shown(run).Violations {
		story := -1
		if i < mostListed {
			story = p.story(run, finding).ID
		}
		view.Violations = append(view.Violations, violationView{story, finding.Invariant, finding.Subject, finding.From, finding.To, finding.Message})
	}
	return view
}

func labelOf(run *scenarios.Result) string {
	label := fmt.Sprintf("%s, seed %d", series{run}.title(), run.Seed)
	if run.Variant == "" && len(run.Defects) > 0 {
		label += ", with " + strings.Join(run.Defects, ", ")
	}
	return label
}
