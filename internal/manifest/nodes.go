package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxDepth is the deepest nesting of mappings and lists that is read. Large
// CRD schemas reach about 40.
const MaxDepth = 200

// Aliases may add aliasAllowance bytes to a file, and aliasFactor times its own
// size. A node counts as nodeCost bytes on top of its text.
const (
	aliasAllowance = 4 << 20
	aliasFactor    = 10
	nodeCost       = 16
)

// Nodes parses YAML or JSON in any encoding that [Text] knows, and returns the
// root of each document that is not empty. Nesting and aliases are within
// bounds, so a caller may walk the nodes and follow every alias.
func Nodes(file string, data []byte) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	for node, err := range eachNode(file, data) {
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// eachNode is [Nodes], holding one document at a time. An error is the last item.
func eachNode(file string, data []byte) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		text, err := Text(file, data)
		if err == nil {
			err = checkSize(file, text)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		// JSON is not quite YAML: it has other escapes, and no marks between
		// documents. What fails as JSON may still be YAML in flow style.
		var notJSON error
		if start := bytes.TrimSpace(text); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
			var nodes []*yaml.Node
			if nodes, notJSON = jsonNodes(file, text); notJSON == nil {
				for _, node := range nodes {
					if !yield(node, nil) {
						break
					}
				}
				return
			}
		}
		// kubectl ends every line, so a block scalar at the very end gets its line end too.
		if !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		limits := bounds{file: file, allowance: aliasAllowance + aliasFactor*len(text), anchors: map[*yaml.Node]extent{}}
		for {
			node, err := nextNode(decoder)
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil && notJSON != nil:
				err = notJSON
			case err != nil:
				err = syntaxError(file, text, err)
			case node.Kind == yaml.ScalarNode && node.Tag == "!!null":
				continue
			default:
				_, err = limits.measure(node, 0)
			}
			if !yield(node, err) || err != nil {
				return
			}
		}
	}
}

func nextNode(decoder *yaml.Decoder) (root *yaml.Node, err error) {
	// The library reports a few malformed inputs by panicking.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	var document yaml.Node
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

var (
	yamlMessage   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

func syntaxError(file string, text []byte, err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	switch anchor := unknownAnchor.FindStringSubmatch(parts[2]); {
	case anchor != nil:
		// The name is left out, since it may be a password.
		line = lineAt(text, max(0, bytes.Index(text, []byte("*"+anchor[1]))))
		return Errorf(file, line, "broken YAML: a value that starts with * is an alias, and no anchor has its name; put it in quotes")
	case strings.Contains(parts[2], "exceeded max depth"):
		return tooDeep(file, line)
	case bytes.HasPrefix(text, []byte("//")), bytes.HasPrefix(text, []byte("/*")):
		return Errorf(file, 1, "neither JSON nor YAML has comments of this form; take them out")
	case bytes.Contains(text, []byte("\n\t")):
		return Errorf(file, lineAt(text, bytes.Index(text, []byte("\n\t"))+1), "broken YAML: %s; indent with spaces, not tabs", parts[2])
	case strings.Contains(parts[2], "control characters"):
		line = lineAt(text, max(0, bytes.IndexFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r < 0xa0 })))
	}
	return Errorf(file, line, "broken YAML: %s; check the indentation and quotes, and that the file is whole", parts[2])
}

func tooDeep(file string, line int) error {
	return Errorf(file, line, "nesting is deeper than the limit of %d levels", MaxDepth)
}

// bounds measures what a file would come to with its aliases expanded, without
// expanding them.
type bounds struct {
	file      string
	allowance int
	anchors   map[*yaml.Node]extent
}

type extent struct{ bytes, height int }

func (b *bounds) measure(node *yaml.Node, depth int) (extent, error) {
	size := extent{bytes: nodeCost + len(node.Value)}
	if node.Kind == yaml.AliasNode {
		var closed bool
		if size, closed = b.anchors[node.Alias]; !closed {
			return size, Errorf(b.file, node.Line, "a YAML alias is inside its own anchor")
		}
		if b.allowance -= size.bytes; b.allowance < 0 {
			return size, Errorf(b.file, node.Line, "YAML aliases expand past the limit of %d MiB plus %d times the file's size", aliasAllowance>>20, aliasFactor)
		}
	}
	if depth+size.height > MaxDepth {
		return size, tooDeep(b.file, node.Line)
	}
	for _, child := range node.Content {
		inner, err := b.measure(child, depth+1)
		if err != nil {
			return size, err
		}
		size = extent{size.bytes + inner.bytes, max(size.height, inner.height+1)}
	}
	if node.Anchor != "" {
		b.anchors[node] = size
	}
	return size, nil
}
