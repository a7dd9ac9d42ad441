package admin

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
)

type fields = map[string]any

// OpenDefinition is a custom resource definition that accepts any content.
type OpenDefinition struct {
	Kind       schema.GroupKind
	Versions   []string
	Plural     string
	Namespaced bool
}

// Define creates the definition, unless the cluster has one of its name.
func Define(cluster Cluster, d OpenDefinition) error {
	guess, _ := meta.UnsafeGuessKindToResource(d.Kind.WithVersion(d.Versions[0]))
	plural := cmp.Or(d.Plural, guess.Resource)
	name := plural + "." + d.Kind.Group
	if cluster.View().Get(kube.CRDs, "", name) != nil {
		return nil
	}
	scope := "Cluster"
	if d.Namespaced {
		scope = "Namespaced"
	}
	var versions []any
	for i, version := range d.Versions {
		versions = append(versions, fields{
			"name": version, "served": true, "storage": i == 0, "subresources": fields{"status": fields{}},
			"schema": fields{"openAPIV3Schema": openSchema},
		})
	}
	definition := &unstructured.Unstructured{Object: fields{
		"apiVersion": kube.CRDs.Group + "/v1", "kind": kube.CRDs.Kind, "metadata": fields{"name": name},
		"spec": fields{"group": d.Kind.Group, "scope": scope, "names": fields{"kind": d.Kind.Kind, "plural": plural}, "versions": versions},
	}}
	if strings.HasSuffix(name, ".k8s.io") || strings.HasSuffix(name, ".kubernetes.io") {
		definition.SetAnnotations(map[string]string{"api-approved.kubernetes.io": "unapproved, assumed to exist"})
	}
	_, err := Send(cluster, kube.Create, definition, "assumed to exist")
	return err
}

// openSchema admits anything. Definitions that share it are decoded once.
var openSchema = fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
