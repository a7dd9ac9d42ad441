package reports

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/sim"
)

// EventPrinter writes a heading, and returns a function for the OnEvent option
// of a run that prints each event in the style of kubectl get events.
func EventPrinter(w io.Writer) func(sim.Event) {
	printRow := func(time, kind, reason, from, object, message string) {
		line := fmt.Sprintf("%-9s %-7s %-17s %-24s %-44s %s", time, kind, reason, from, object, message)
		fmt.Fprintln(w, strings.TrimRight(Printable(line), " "))
	}
	printRow("TIME", "TYPE", "REASON", "FROM", "OBJECT", "MESSAGE")
	return func(event sim.Event) {
		kind, message := "Normal", redact.Note(event)
		if event.Code >= 300 {
			kind, message = "Warning", fmt.Sprintf("refused with %d: %s", event.Code, message)
		} else if troubling(event.Verb) {
			kind = "Warning"
		}
		printRow(moment(event.At.Seconds()), kind, event.Verb, event.Actor, cmp.Or(event.Key.String(), "-"), message)
	}
}

func troubling(verb string) bool {
	for _, word := range []string{"Fail", "Refused", "Crashed", "BackOff", "Preempted", "Unavailable", "Unhealthy", "NotReady", "FaultStarted"} {
		if strings.Contains(verb, word) {
			return true
		}
	}
	return false
}
