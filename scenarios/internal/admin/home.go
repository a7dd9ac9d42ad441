package admin

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// AssumeHome gives an object that needs a namespace one that exists.
func AssumeHome(cluster Cluster, object *unstructured.Unstructured) error {
	kind := kube.KindOf(object)
	clusterScoped, builtIn := manifest.ClusterScoped(kind)
	if !builtIn {
		definition := findDefinition(cluster.View(), kind)
		if definition == nil {
			return fmt.Errorf("the cluster has no kind %s: check its spelling, or define it first", kind)
		}
		clusterScoped = Text(definition, "spec", "scope") == "Cluster"
	}
	if clusterScoped {
		object.SetNamespace("")
		return nil
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	if kube.Namespaces.Get(cluster.View(), "", object.GetNamespace()) != nil {
		return nil
	}
	return CreateNamespace(cluster, object.GetNamespace())
}

// CreateNamespace makes a namespace that the input uses and does not define.
func CreateNamespace(cluster Cluster, name string) error {
	namespace := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := Send(cluster, kube.Create, namespace, "assumed to exist")
	return err
}

func findDefinition(view kube.View, kind schema.GroupKind) *unstructured.Unstructured {
	for _, object := range view.List(kube.CRDs, "") {
		if definition := object.(*unstructured.Unstructured); DefinedKind(definition) == kind {
			return definition
		}
	}
	return nil
}

// DefinedKind returns the kind of a CustomResourceDefinition.
func DefinedKind(definition *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{Group: Text(definition, "spec", "group"), Kind: Text(definition, "spec", "names", "kind")}
}

// Text returns the string at a path, or nothing.
func Text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}
