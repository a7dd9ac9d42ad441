package payload

import (
	"bytes"
	"errors"
	"slices"
	"text/template"
	"text/template/parse"
)

// templateData is what the cluster-version operator's own manifests can refer to.
type templateData struct {
	ReleaseImage, ClusterProfile string
	Images                       map[string]string
}

var errTemplateLoop = errors.New("range and template actions are not supported in a manifest, since they need never end; write the text out")

func render(name string, text []byte, data templateData) ([]byte, error) {
	parsed, err := template.New(name).Parse(string(text))
	if err != nil {
		return nil, err
	}
	if parsed.Tree != nil && loops(parsed.Root) {
		return nil, errTemplateLoop
	}
	var rendered bytes.Buffer
	err = parsed.Execute(&rendered, data)
	return rendered.Bytes(), err
}

func loops(node parse.Node) bool {
	switch node := node.(type) {
	case *parse.ListNode:
		return node != nil && slices.ContainsFunc(node.Nodes, loops)
	case *parse.IfNode:
		return loops(node.List) || loops(node.ElseList)
	case *parse.WithNode:
		return loops(node.List) || loops(node.ElseList)
	case *parse.RangeNode, *parse.TemplateNode:
		return true
	}
	return false
}
