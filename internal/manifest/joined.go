package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// joinedDocuments parts what appending to a file with >> gives: whole lists or
// objects with no --- between them. Read as one mapping with repeated keys, all
// but the last would be lost. Any other node is returned as it is.
func joinedDocuments(node *yaml.Node) []*yaml.Node {
	if node.Kind != yaml.MappingNode {
		return []*yaml.Node{node}
	}
	var parts []*yaml.Node
	var seen []string
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if i == 0 || slices.Contains(seen, key.Value) && isWhole(seen) {
			parts, seen = append(parts, &yaml.Node{Kind: yaml.MappingNode, Line: key.Line}), nil
		}
		if slices.Contains(identityKeys, key.Value) && !slices.Contains(seen, key.Value) {
			seen = append(seen, key.Value)
		}
		last := parts[len(parts)-1]
		last.Content = append(last.Content, key, node.Content[i+1])
	}
	if len(parts) < 2 || !isWhole(seen) {
		return []*yaml.Node{node}
	}
	return parts
}

var identityKeys = []string{"apiVersion", "kind", "metadata", "items"}

func isWhole(keys []string) bool {
	return slices.Contains(keys, "kind") && (slices.Contains(keys, "metadata") || slices.Contains(keys, "items"))
}
