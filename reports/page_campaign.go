package reports

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/scenarios"
)

// The chart's plot area, in the units of its view box.
const chartWidth, chartHeight = 600, 200

// campaignPage is what page/campaign.html shows.
type campaignPage struct {
	*campaign.Summary
	Verdict        scenarios.Verdict
	Headline, Took string
	Rate           float64
	Causes         []causeView
	Reached        []situationView
	Chart          chartView
}

type causeView struct {
	campaign.Finding
	// Copy is the name of its scenario in the report's folder, if it is there.
	Command, Copy string
	Percent       float64
}

type situationView struct {
	Name    string
	Runs    int
	Percent float64
}

type chartView struct {
	// Points are those of the line, as an SVG polyline takes them.
	Points      string
	Times, Runs []chartTick
	// First is where the first finding came, if the search was timed.
	First *chartTick
}

type chartTick struct {
	At    float64
	Label string
}

func writeCampaignPage(w io.Writer, saved savedCampaign, folder string) error {
	c := saved.Summary
	page := &campaignPage{Summary: c, Verdict: scenarios.Passed, Took: wallTime(c.Seconds), Rate: float64(c.Runs) / max(c.Seconds, 0.01), Chart: chartOf(c)}
	found := "No findings"
	if len(c.Findings) > 0 {
		page.Verdict, found = scenarios.Failed, counted(len(c.Findings), "finding")
	} else if c.Inconclusive > 0 || len(c.MissingShards) > 0 || slices.ContainsFunc(c.Parts, func(part campaign.Part) bool { return !part.Finished }) {
		page.Verdict = scenarios.Inconclusive
	}
	page.Headline = fmt.Sprintf("%s in %s of %s", found, counted(c.Runs, "run"), cmp.Or(c.Input, "generated scenarios"))

	percent := func(runs int) float64 { return 100 * float64(runs) / float64(max(c.Runs, 1)) }
	for i, finding := range c.Findings {
		finding.Scenario, finding.Message = saved.Scenarios[i], redact.Message(finding.Message)
		file := finding.Path()
		if finding.Scenario != "" && !strings.HasPrefix(finding.Scenario, maskNotice) {
			file = filepath.Join(folder, saved.copyName(i))
		}
		page.Causes = append(page.Causes, causeView{finding, runCommand(file, c.Guests), saved.copyName(i), percent(finding.Count)})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Coverage)) {
		page.Reached = append(page.Reached, situationView{name, c.Coverage[name], percent(c.Coverage[name])})
	}
	slices.SortStableFunc(page.Reached, func(a, b situationView) int { return b.Runs - a.Runs })
	return writePage(w, "campaign", frame[*campaignPage]{Title: page.Headline, Build: c.Build, Body: page}, []string{"page.css", "campaign.css"}, []string{"page.js"})
}

func wallTime(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.3gs", seconds)
	}
	return lasting(seconds)
}

func chartOf(c *campaign.Summary) chartView {
	longest, most := max(c.Seconds, 0.1), float64(max(c.Runs, 1))
	for _, sample := range c.History {
		longest, most = max(longest, sample.Seconds), max(most, float64(sample.Runs))
	}
	x := func(seconds float64) float64 { return math.Round(chartWidth * seconds / longest) }
	y := func(runs float64) float64 { return math.Round(chartHeight * (1 - runs/most)) }

	chart := chartView{Points: fmt.Sprintf("0,%d", chartHeight)}
	for _, sample := range c.History {
		chart.Points += fmt.Sprintf(" %g,%g", x(sample.Seconds), y(float64(sample.Runs)))
	}
	unit := 1.0
	for longest/unit > 120 && unit < 3600 {
		unit *= 60
	}
	for _, tick := range roundTicks(longest/unit, 0) {
		chart.Times = append(chart.Times, chartTick{x(tick * unit), wallTime(tick * unit)})
	}
	for _, tick := range roundTicks(most, 1) {
		chart.Runs = append(chart.Runs, chartTick{y(tick), fmt.Sprintf("%.0f", tick)})
	}
	if first := c.FirstFinding; first != nil {
		chart.First = &chartTick{x(first.Seconds), "first finding, after " + wallTime(first.Seconds)}
	}
	return chart
}

// roundTicks are a few multiples of 1, 2 or 5 times a power of ten, from 0 to the limit.
func roundTicks(limit, leastStep float64) (ticks []float64) {
	step := math.Pow(10, math.Floor(math.Log10(limit/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if limit/step > 6 {
			step *= factor
		}
	}
	step = max(step, leastStep)
	for i := 0.0; i*step <= limit; i++ {
		ticks = append(ticks, i*step)
	}
	return ticks
}

const maskNotice = "# Some values are hidden here. The saved file has them.\n"

// maskedScenario hides what a finding's file may have taken from a dump.
func maskedScenario(text string) string {
	var original, masked map[string]any
	if strings.HasPrefix(text, maskNotice) {
		return text
	} else if yaml.Unmarshal([]byte(text), &original) != nil || yaml.Unmarshal([]byte(text), &masked) != nil {
		return ""
	}
	var masks redact.Masks
	masks.Apply(masked)
	maskSecrets(masked, false, &masks)
	if reflect.DeepEqual(original, masked) {
		return text
	}
	data, _ := yaml.Marshal(masked) // it was just decoded
	return maskNotice + string(data)
}

// maskSecrets masks the data of Secrets at any depth, and of patches to them.
func maskSecrets(value any, inSecret bool, masks *redact.Masks) {
	switch value := value.(type) {
	case []any:
		for _, entry := range value {
			maskSecrets(entry, inSecret, masks)
		}
	case map[string]any:
		target, _ := value["object"].(string)
		kind, _, _ := strings.Cut(target, "/")
		for _, holder := range []string{kube.Secrets.Kind, kube.ConfigMaps.Kind} {
			inSecret = inSecret || value["kind"] == holder || kind == holder
		}
		if inSecret {
			masks.Apply(map[string]any{"kind": kube.Secrets.Kind, "metadata": value["metadata"], "data": value["data"], "stringData": value["stringData"]})
			masks.Apply(map[string]any{"kind": kube.Secrets.Kind, "data": value["binaryData"]})
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			maskSecrets(value[key], inSecret, masks)
		}
	}
}
