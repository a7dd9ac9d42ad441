package reports

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios"
)

// mostInMarkdown bounds each list, since a comment on a pull request holds 65,536 characters.
const mostInMarkdown = 40

var backticks = regexp.MustCompile("`+")

// fence is longer than any row of backticks in the text.
func fence(text string, least int) string {
	for _, row := range backticks.FindAllString(text, -1) {
		least = max(least, len(row)+1)
	}
	return strings.Repeat("`", least)
}

// quoted is a code span. Only there does text start no markup, link, mention or emoji.
func quoted(text string) string {
	text = Printable(text)
	return fence(text, 1) + " " + text + " " + fence(text, 1)
}

// markdown gathers a document. Whatever may come from the input goes through [quoted] or block.
type markdown struct{ strings.Builder }

func (m *markdown) printf(format string, arguments ...any) { fmt.Fprintf(m, format, arguments...) }

func (m *markdown) block(language string, lines ...string) {
	text := strings.Join(mapped(lines, Printable), "\n")
	m.printf("%s%s\n%s\n%[1]s\n\n", fence(text, 3), language, text)
}

// WriteMarkdown writes the answer for a pull request or a job summary.
func (r *Results) WriteMarkdown(w io.Writer) error {
	if len(r.Runs) == 0 {
		return errNoRuns
	}
	var m markdown
	m.printf("## upsim: %s\n\n", r.Verdict())
	all := seriesOf(r.Runs)
	for _, runs := range all {
		if m.printf("**%s** %s\n\n", worstVerdict(runs), quoted(runs.headline())); len(all) == 1 || worstVerdict(runs) != scenarios.Passed {
			m.series(runs)
		}
	}
	if len(r.Gone) > 0 {
		m.printf("### Gone since the baseline\n\n")
		m.block("text", r.goneTopics()...)
	}
	_, err := io.WriteString(w, m.String())
	return err
}

func (m *markdown) series(runs series) {
	if outages := runs.outages(); len(outages) > 0 {
		m.printf("| What goes down | Longest | Seeds | Why |\n|---|---|---|---|\n")
		// A bar ends a cell even inside a code span, and a backslash before its escape would undo that.
		cell := func(text string) string { return quoted(strings.ReplaceAll(shortened(text, 200), "|", "¦")) }
		for _, row := range outages {
			m.printf("| %s | %s | %s | %s |\n", cell(row.Workload), row.Longest, row.Seeds, cell(row.Why))
		}
		m.printf("\n")
	}
	violations := runs.violations()
	for _, seen := range violations[:min(len(violations), mostInMarkdown)] {
		m.printf("### %s of %s: %s\n\n", strings.TrimSpace(standing(seen.Finding)+" violation"), quoted(seen.Invariant), quoted(seen.Subject))
		s := screen{TextOptions: TextOptions{Width: 100}}
		s.line(plain, "", seen.Message)
		s.line(plain, "When: ", runs.when(seen))
		s.advice(seen)
		s.fixes(runs, []sighting{seen})
		m.block("text", strings.Split(strings.TrimSpace(s.text.String()), "\n")...)
	}
	if more := len(violations) - mostInMarkdown; more > 0 {
		m.printf("And %s, which `-o json` has.\n\n", counted(more, "more violation"))
	}
	for _, remark := range slices.Concat(runs.reasons(), warningLines(withoutOutages(runs.warnings())), runs.footnotes()) {
		m.printf("- %s\n", quoted(remark.Label+": "+remark.Text))
	}
	if m.printf("\n"); runs.telling().Replay != "" {
		m.block("sh", runs.telling().Replay)
	}
}
