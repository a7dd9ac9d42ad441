package yamlfile

import (
	"errors"
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/upsim/upsim/internal/manifest"
)

type decoder struct {
	file  string
	lines map[string]int
}

func (d *decoder) fail(node *yaml.Node, field string, err error) error {
	if field == "" {
		return fmt.Errorf("%s:%d: %w", d.file, node.Line, err)
	}
	return fmt.Errorf("%s:%d: %s: %w", d.file, node.Line, field, err)
}

// longestField keeps the names of a file's fields from outgrowing the file.
const longestField = 300

// enter names a part of a field, and notes its line.
func (d *decoder) enter(field, part string, node *yaml.Node) string {
	if len(field)+len(part) > longestField {
		return field
	}
	if field == "" && part[0] == '.' {
		part = part[1:]
	}
	d.lines[field+part] = node.Line
	return field + part
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// target follows an alias.
func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

type entry struct {
	name       string
	key, value *yaml.Node
}

// entries lists a mapping with what << merges into it. As for kubectl, that
// overrides the keys above it, and the keys below override it.
func (d *decoder) entries(mapping *yaml.Node, field string) ([]entry, error) {
	var entries []entry
	position, written := map[string]int{}, map[string]int{}
	put := func(e entry) {
		if i, known := position[e.name]; known {
			entries[i] = e
			return
		}
		position[e.name] = len(entries)
		entries = append(entries, e)
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		name := target(key).Value
		if target(key).Kind != yaml.ScalarNode {
			return nil, d.fail(key, field, errors.New("a key must be text"))
		}
		if first, repeated := written[name]; repeated {
			return nil, d.fail(key, d.enter(field, "."+name, key), fmt.Errorf("repeated; it is also on line %d", first))
		}
		written[name] = key.Line
		if key.Tag != "!!merge" {
			put(entry{name, key, value})
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for j := len(sources) - 1; j >= 0; j-- {
			if target(sources[j]).Kind != yaml.MappingNode {
				return nil, d.fail(key, field, errors.New("<< needs a mapping or a list of mappings"))
			}
			merged, err := d.entries(target(sources[j]), field)
			if err != nil {
				return nil, err
			}
			for _, e := range merged {
				put(e)
			}
		}
	}
	return entries, nil
}

// scalar returns what a scalar means, and the node itself for anything else.
func (d *decoder) scalar(node *yaml.Node) any {
	if node.Kind == yaml.ScalarNode {
		if value, _, err := manifest.Value(d.file, node); err == nil {
			return value
		}
	}
	return node
}

func (d *decoder) describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	switch d.scalar(node).(type) {
	case nil:
		return "nothing"
	case string:
		return fmt.Sprintf("the text %.40q", node.Value)
	case bool:
		return "the boolean " + node.Value
	}
	return fmt.Sprintf("the number %.40s", node.Value)
}
