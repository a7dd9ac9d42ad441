// Package redact keeps a Secret's data and the values of environment variables
// out of reports.
package redact

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/sim"
)

const hidden = "(not shown)"

var (
	// quotation begins where a server's refusal quotes what it was sent.
	quotation = regexp.MustCompile(`(?:Invalid|Unsupported|Duplicate) value: |pod updates may not change fields`)
	// mentionsEnv matches a path, JSON, YAML or a Go value that has variables in it.
	mentionsEnv = regexp.MustCompile(`\.env\[|"[eE]nv\\*"|EnvVar|(?i:httpHeader)|\b[eE]nv:`)
	// envField matches the names under which objects, custom ones too, keep variables, and a probe's headers.
	envField = regexp.MustCompile(`(?:^env|Env)(?:s|Vars?|Variables|ironment(?:Variables)?)?$|^httpHeaders$`)
)

// Message cuts a refusal short where it goes on to quote environment variables.
func Message(text string) string {
	if at := quotation.FindStringIndex(text); at != nil && mentionsEnv.MatchString(text) {
		return strings.TrimSpace(text[:at[1]]) + " " + hidden
	}
	return text
}

// Note is an event's note, without any data that it quotes.
func Note(event sim.Event) string {
	if event.Code < 300 && !strings.Contains(event.Note, " value: ") {
		return event.Note
	}
	if at := quotation.FindStringIndex(event.Note); at != nil && event.Key.Kind == "Secret" {
		return event.Note[:at[1]] + hidden
	}
	return Message(event.Note)
}

// Masks replace values in objects. One value always gets the same mask, so the
// objects still differ just where they did. The zero value works.
type Masks struct {
	numbers map[string]int
}

// Apply changes an object, as decoded from JSON, in place.
func (m *Masks) Apply(object map[string]any) {
	if object["kind"] == "Secret" {
		m.maskAll(object["data"])
		m.maskAll(object["stringData"])
		if metadata, ok := object["metadata"].(map[string]any); ok {
			m.maskAll(metadata["annotations"])
		}
	}
	m.walk(object)
}

func (m *Masks) walk(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key == corev1.LastAppliedConfigAnnotation {
				value[key] = m.mask(value[key])
				continue
			}
			if envField.MatchString(key) {
				m.maskAll(value[key])
			}
			value[key] = m.walk(value[key])
		}
	case []any:
		for i := range value {
			value[i] = m.walk(value[i])
		}
	case string:
		// A manifest in a string, or a refusal in a condition's message.
		if mentionsEnv.MatchString(value) {
			return m.mask(value)
		}
	}
	return value
}

// maskAll masks the values of a map, or of a list of variables.
func (m *Masks) maskAll(values any) {
	switch values := values.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(values)) {
			values[key] = m.mask(values[key])
		}
	case []any:
		for i, entry := range values {
			if variable, ok := entry.(map[string]any); !ok {
				values[i] = m.mask(entry)
			} else if value, set := variable["value"]; set {
				variable["value"] = m.mask(value)
			}
		}
	}
}

func (m *Masks) mask(value any) string {
	text := fmt.Sprint(value)
	if m.numbers == nil {
		m.numbers = map[string]int{}
	}
	if m.numbers[text] == 0 {
		m.numbers[text] = len(m.numbers) + 1
	}
	return fmt.Sprintf("(hidden value %d)", m.numbers[text])
}
