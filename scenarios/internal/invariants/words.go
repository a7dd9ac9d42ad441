package invariants

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// mostNamed bounds a list in a message.
const mostNamed = 5

// Listed gives "a, b and c", or for a long list its start and a count.
func Listed(names []string) string {
	switch {
	case len(names) > mostNamed+1:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), len(names)-mostNamed)
	case len(names) > 1:
		return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
	}
	return strings.Join(names, "")
}

// Joined joins the parts that are not empty.
func Joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func Lasting(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// With adds an item to a short list that does not have it.
func With[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

var quotedValue = regexp.MustCompile(`(?s)Invalid value: (?:[\w.&\[\]]*\{).*\}`)

// scrubbed takes out of a server's refusal a quoted structure that has
// environment variables in it, as that of a changed Job template does.
func scrubbed(message string) string {
	if !strings.Contains(message, "Invalid value: ") {
		return message
	}
	return quotedValue.ReplaceAllStringFunc(message, func(quoted string) string {
		if strings.Contains(quoted, `"env"`) || strings.Contains(quoted, "EnvVar") || strings.Contains(quoted, `"Env"`) {
			return "Invalid value: (not shown)"
		}
		return quoted
	})
}
