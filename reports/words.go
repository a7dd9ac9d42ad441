package reports

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/upsim/upsim/scenarios"
)

// Printable returns text as one line that cannot drive a terminal. Line breaks
// and tabs become spaces, and other control characters are spelt out.
//
// Deprecated: This is the command's own plumbing. It keeps working, and gains nothing.
func Printable(text string) string {
	var line strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t':
			line.WriteByte(' ')
		case unicode.IsPrint(r):
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return line.String()
}

// shortened cuts text to about that many bytes, at a space if one is near.
func shortened(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) && limit > 0 {
		limit--
	}
	if space := strings.LastIndexByte(text[:limit], ' '); space > limit/2 {
		limit = space
	}
	return strings.TrimRight(text[:limit], ",;:. ") + "..."
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// listed gives "a, b and c", with the conjunction given.
func listed(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// lasting gives virtual seconds as a duration, such as 5m39s.
func lasting(seconds float64) string {
	return (time.Duration(math.Round(seconds)) * time.Second).String()
}

// moment gives a time of the run as the trace does.
func moment(seconds float64) string { return fmt.Sprintf("%.1fs", seconds) }

// sinceStart is the one clock of every report: the time since the update began.
func sinceStart(at float64, run *scenarios.Result) string { return lasting(at - run.StartSeconds) }
