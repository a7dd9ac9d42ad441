package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonNodes parses a stream of JSON values into the nodes that the same data
// would have as YAML, so that all later steps are shared.
func jsonNodes(file string, text []byte) ([]*yaml.Node, error) {
	reader := jsonReader{file: file, text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	reader.decoder.UseNumber()
	var nodes []*yaml.Node
	for len(bytes.TrimSpace(text[reader.decoder.InputOffset():])) > 0 {
		node, err := reader.node(0)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

type jsonReader struct {
	file    string
	text    []byte
	decoder *json.Decoder
	// line is the number of the line at offset.
	line   int
	offset int64
}

func (r *jsonReader) token() (json.Token, error) {
	token, err := r.decoder.Token()
	end := r.decoder.InputOffset()
	r.line += bytes.Count(r.text[r.offset:end], []byte("\n"))
	r.offset = end
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, Errorf(r.file, r.line, "broken JSON: the file ends too early; copy or save it again")
	case err != nil:
		return nil, Errorf(r.file, r.line, "broken JSON: %v", err)
	}
	return token, nil
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	if depth > MaxDepth {
		return nil, tooDeep(r.file, r.line)
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null", Line: r.line}
	switch token := token.(type) {
	case string:
		node.Tag, node.Value, node.Style = "!!str", token, yaml.DoubleQuotedStyle
	case bool:
		node.Tag, node.Value = "!!bool", strconv.FormatBool(token)
	case json.Number:
		if node.Tag, node.Value = "!!int", token.String(); strings.ContainsAny(node.Value, ".eE") {
			node.Tag = "!!float"
		}
	case json.Delim:
		if node.Kind, node.Tag, node.Value = yaml.SequenceNode, "!!seq", ""; token == '{' {
			node.Kind, node.Tag = yaml.MappingNode, "!!map"
		}
		for r.decoder.More() || node.Kind == yaml.MappingNode && len(node.Content)%2 == 1 {
			child, err := r.node(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		if _, err := r.token(); err != nil {
			return nil, err
		}
	}
	return node, nil
}
