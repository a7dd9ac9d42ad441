package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/upsim/upsim/reports"
)

// terminalWidth reports whether w is a terminal that can do more than print
// lines, and how wide it is, if it says.
func terminalWidth(w io.Writer) (width int, isTerminal bool) {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, _ = term.GetSize(int(file.Fd()))
	return width, true
}

func textOptions(w io.Writer) reports.TextOptions {
	width, isTerminal := terminalWidth(w)
	// Longer lines are hard to read, on a wide screen and in a log alike.
	const widest = 100
	if asked, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && asked > 0 {
		width = asked
	} else {
		width = min(cmp.Or(width, widest), widest)
	}
	return reports.TextOptions{Color: isTerminal && os.Getenv("NO_COLOR") == "", Width: width}
}

// statusLine is a line of progress that is written over. It shows only on a terminal.
type statusLine struct{ terminal io.Writer }

func newStatusLine(w io.Writer) statusLine {
	if _, isTerminal := terminalWidth(w); !isTerminal {
		w = io.Discard
	}
	return statusLine{w}
}

func (s statusLine) show(text string) { fmt.Fprint(s.terminal, "\r\x1b[K", text) }

func (s statusLine) clear() { s.show("") }

// printableError keeps an error's lines. All but the first are indented, so
// that none from the input can pass for one of ours.
func printableError(err error) string {
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	for i, line := range lines {
		lines[i] = reports.Printable(line)
	}
	return strings.Join(lines, "\n  ")
}
