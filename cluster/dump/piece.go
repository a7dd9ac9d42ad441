package dump

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// piece is a document, or an item of a list, that can be parsed on its own.
// Cutting files into pieces lets a list of any length be parsed on every core,
// with little of it in memory at once.
type piece struct {
	file *file
	line int
	text []byte
	// implied is the kind of objects that do not give theirs.
	implied schema.GroupVersionKind
	json    bool
	// emptied is set on what remains of a list whose objects were cut out.
	emptied bool
	// atEnd is set on YAML that the file ends with, which may have been cut short.
	atEnd bool
}

// ownKind returns the kind that the piece, or its first element, says it is.
// Whatever is wrong with the piece shows when it is decoded.
func (p piece) ownKind() schema.GroupVersionKind {
	if p.json {
		return jsonKind(p.text)
	}
	nodes, _ := p.nodes()
	if len(nodes) == 0 {
		return schema.GroupVersionKind{}
	}
	node := nodes[0]
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		node = node.Content[0]
	}
	return schema.FromAPIVersionAndKind(manifest.Field(node, "apiVersion").Value, manifest.Field(node, "kind").Value)
}

func jsonKind(text []byte) schema.GroupVersionKind {
	var version, kind string
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	token, err := decoder.ReadToken()
	for isObject := token.Kind() == '{'; isObject && err == nil && (version == "" || kind == "") && decoder.PeekKind() == '"'; {
		if token, err = decoder.ReadToken(); err != nil {
			break
		}
		name := token.String()
		if name != "apiVersion" && name != "kind" || decoder.PeekKind() != '"' {
			err = decoder.SkipValue()
		} else if token, err = decoder.ReadToken(); name == "kind" {
			kind = token.String()
		} else {
			version = token.String()
		}
	}
	return schema.FromAPIVersionAndKind(version, kind)
}

// plainlyPod recognizes a pod as kubectl prints one, without parsing YAML.
func (p piece) plainlyPod() bool {
	if p.json {
		kind := jsonKind(p.text).Kind
		return kind == kube.Pods.Kind || kind == "" && p.implied.Kind == kube.Pods.Kind && !p.emptied
	}
	column := len(p.text) - len(bytes.TrimLeft(p.text, " -"))
	for line := range bytes.Lines(p.text) {
		if key := bytes.TrimLeft(line, " -"); len(line)-len(key) == column && bytes.HasPrefix(key, []byte("kind:")) {
			return string(key) == "kind: Pod\n"
		}
	}
	return p.implied.Kind == kube.Pods.Kind
}

// nodes parses the piece, with the line numbers of its file.
func (p piece) nodes() ([]*yaml.Node, error) {
	nodes, err := manifest.Nodes(p.file.name, p.text)
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		fault.Line = p.line + max(fault.Line-1, 0)
	}
	shiftLines(nodes, p.line-1)
	return nodes, err
}

func shiftLines(nodes []*yaml.Node, by int) {
	for _, node := range nodes {
		node.Line += by
		shiftLines(node.Content, by)
	}
}
