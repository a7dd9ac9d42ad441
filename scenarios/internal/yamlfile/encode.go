package yamlfile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upsim/upsim/internal/manifest"
)

const (
	// width is the column within which a mapping or list stays on one line.
	width = 110
	// longestKey is about what YAML allows without a question mark before it.
	longestKey = 1000
)

// Encode writes a struct as YAML, with its fields in the declared order.
// The YAML library chooses a style by depth, not by what fits on a line.
func Encode(header Header, value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Nodes(header.Kind, data)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	out.WriteString("apiVersion: " + quote(header.APIVersion) + "\nkind: " + quote(header.Kind) + "\n")
	block(&out, documents[0], "", "")
	return []byte(out.String()), nil
}

// block writes a line or more for each entry. The first begins with lead, and
// the others with indent.
func block(out *strings.Builder, node *yaml.Node, lead, indent string) {
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			if text, fits := flow(item, width-len(indent)-len("- ")); fits || len(item.Content) == 0 {
				out.WriteString(lead + "- " + text + "\n")
			} else {
				block(out, item, lead+"- ", indent+"  ")
			}
			lead = indent
		}
		return
	}
	for _, e := range nameFirst(node) {
		key := quote(e.name) + ":"
		if len(key) > longestKey {
			key = "? " + quote(e.name) + "\n" + indent + ":"
		}
		out.WriteString(lead + key)
		lead = indent
		if text, fits := flow(e.value, width-len(indent)-len(key)-len(" ")); fits || len(e.value.Content) == 0 {
			out.WriteString(" " + text + "\n")
			continue
		}
		inner := indent
		if e.value.Kind == yaml.MappingNode {
			inner += "  "
		}
		out.WriteString("\n")
		block(out, e.value, inner, inner)
	}
}

// flow writes a node on one line. For a mapping or list that has entries, it
// gives up once there is no room.
func flow(node *yaml.Node, room int) (text string, fits bool) {
	if node.Kind == yaml.ScalarNode {
		if text = node.Value; node.Style != 0 {
			text = quote(text)
		}
		return text, len(text) <= room
	}
	open, end, entries := "{", "}", []entry(nil)
	if node.Kind == yaml.MappingNode {
		entries = nameFirst(node)
	} else {
		open, end = "[", "]"
		for _, item := range node.Content {
			entries = append(entries, entry{value: item})
		}
	}
	text = open
	for i, e := range entries {
		if i > 0 {
			text += ", "
		}
		if e.key != nil {
			text += quote(e.name) + ": "
		}
		inner, fits := flow(e.value, room-len(text)-len(end))
		if !fits {
			return "", false
		}
		text += inner
	}
	return text + end, len(text)+len(end) <= room
}

// nameFirst lists a mapping with what identifies it at the front.
func nameFirst(mapping *yaml.Node) []entry {
	var entries []entry
	for pair := range slices.Chunk(mapping.Content, 2) {
		entries = append(entries, entry{pair[0].Value, pair[0], pair[1]})
	}
	rank := func(e entry) int { return slices.Index([]string{"name", "kind", "apiVersion"}, e.name) }
	if slices.IsSortedFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) }) {
		// A struct has an order of its own. This is a map's.
		slices.SortStableFunc(entries, func(a, b entry) int { return rank(b) - rank(a) })
	}
	return entries
}

var (
	// bare matches text that needs no quotes in either style, unless it is taken
	// for a value of another type.
	bare = regexp.MustCompile(`^(--)?[\w/$](([\w/$.=+%@()-]|:[\w/$]| +[\w/$(])*)$`)
	// sexagesimal matches what some readers take for a number or a time.
	sexagesimal = regexp.MustCompile(`^[\d_.:-]*[:-][\d_.:TZ -]*$`)
)

func quote(text string) string {
	if bare.MatchString(text) && !sexagesimal.MatchString(text) {
		node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
		if value, _, _ := manifest.Value("", node); value == text && node.ShortTag() == "!!str" {
			return text
		}
	}
	if strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}
