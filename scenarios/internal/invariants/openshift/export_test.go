package openshift

import (
	"slices"
	"strings"
)

// PromisedFields lists each as Kind/path. Those of a pod template count for any kind, and begin with "pod/".
func PromisedFields() (fields []string) {
	add := func(prefix string, p promises) {
		for _, path := range slices.Concat(p.overwritten, p.additive, p.conditional) {
			fields = append(fields, prefix+strings.ReplaceAll(path, "[]", ""))
		}
	}
	for kind, promised := range typedKinds {
		name, _, _ := strings.Cut(kind, ".")
		add(name+"/", promised)
	}
	add("pod/", podTemplate)
	add("pod/spec.containers.", container)
	return fields
}
