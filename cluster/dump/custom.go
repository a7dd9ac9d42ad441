package dump

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// defineCustomKinds gives every custom resource a CRD that admits it. The
// dump's own CRDs are opened, since their objects may predate their schemas and
// their conversion webhooks do not run.
func (c *completion) defineCustomKinds(name string) error {
	crds := map[schema.GroupKind]*unstructured.Unstructured{}
	for _, object := range c.byKind[kube.CRDs] {
		crd := object.(*unstructured.Unstructured)
		kind, _ := manifest.Defines(crd)
		if kind.Group == "" || kind.Kind == "" {
			return manifest.Errorf(name, 0, "the CustomResourceDefinition %q has no spec.group or spec.names.kind; its file may be truncated", crd.GetName())
		}
		manifest.Open(crd)
		crds[kind] = crd
	}
	for _, kind := range c.kinds() {
		if _, builtIn := manifest.ClusterScoped(kind); builtIn {
			continue
		}
		objects := c.byKind[kind]
		delete(c.byKind, kind)
		for _, object := range objects {
			delete(c.byKey, kube.KeyOf(object))
		}
		if !strings.Contains(kind.Group, ".") {
			// The group of a CRD must have a dot.
			c.leftOut = append(c.leftOut, kind)
			continue
		}
		c.defineKind(objects, crds[kind])
	}
	return nil
}

// defineKind puts the objects of one kind back, in the scope of their CRD.
func (c *completion) defineKind(objects []kube.Object, crd *unstructured.Unstructured) {
	first := objects[0].GetObjectKind().GroupVersionKind()
	if crd == nil {
		clusterScoped, _ := manifest.ClusterScoped(first.GroupKind())
		namespaced := slices.ContainsFunc(objects, func(object kube.Object) bool { return object.GetNamespace() != "" })
		if crd = manifest.OpenCRD(first, clusterScoped || !namespaced); c.has(kube.CRDs, "", crd.GetName()) {
			c.leftOut = append(c.leftOut, first.GroupKind())
			return
		}
		c.assume(kube.CRDs, crd)
	}
	_, clusterScoped := manifest.Defines(crd)
	var versions []string
	for _, object := range objects {
		if settleNamespace(object, clusterScoped); c.byKey[kube.KeyOf(object)] == nil {
			c.put(object)
		}
		if version := object.GetObjectKind().GroupVersionKind().Version; !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}
	manifest.Open(crd, versions...)
}
