// Package admission has the API server's admission plugins that a cluster's own
// objects configure: limit ranges, runtime classes, Pod Security, validating
// policies and quotas. It also says which requests a webhook is asked about.
package admission

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// Review is a request as admission sees it.
type Review struct {
	*backend.State
	*backend.Request
	// Next is the object that would be stored. It is nil for a delete, an eviction and a binding.
	Next kube.Object
}

func (r Review) forbid(format string, values ...any) *apierrors.StatusError {
	return apierrors.NewForbidden(r.Served.GroupResource(), r.Name, fmt.Errorf(format, values...))
}

// operation is the request's, in admission's words.
func (r Review) operation() (operation admission.Operation, subresource string) {
	switch r.Verb {
	case kube.Evict:
		return admission.Create, "eviction"
	case kube.Bind:
		return admission.Create, "binding"
	case kube.Delete:
		return admission.Delete, ""
	case kube.UpdateStatus, kube.PatchStatus:
		return admission.Update, "status"
	case kube.Finalize:
		return admission.Update, "finalize"
	default:
		if r.old() == nil {
			return admission.Create, ""
		}
		return admission.Update, ""
	}
}

// old is the object that the request replaces or deletes.
func (r Review) old() kube.Object {
	if r.Verb == kube.Create || r.Verb == kube.Evict || r.Verb == kube.Bind {
		return nil
	}
	return r.Before
}

// object is what the request submits: for an eviction or a binding, not the pod.
func (r Review) object() kube.Object {
	name := metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name}
	switch r.Verb {
	case kube.Evict:
		return &policyv1.Eviction{TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"}, ObjectMeta: name, DeleteOptions: &r.DeleteOptions}
	case kube.Bind:
		return &corev1.Binding{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Binding"}, ObjectMeta: name,
			Target: corev1.ObjectReference{Kind: kube.Nodes.Kind, Name: r.Node},
		}
	default:
		return r.Next
	}
}

// attributes is the request for upstream's libraries, in one version of its resource.
func (r Review) attributes(version string) admission.Attributes {
	operation, subresource := r.operation()
	kind, namespace := r.Kind.WithVersion(version), r.Namespace
	if r.Verb == kube.Evict || r.Verb == kube.Bind {
		kind = r.object().GetObjectKind().GroupVersionKind()
	}
	if r.Kind == kube.Namespaces.GroupKind {
		namespace = r.Name
	}
	var options runtime.Object
	if r.Verb == kube.Delete {
		options = &r.DeleteOptions
	}
	return admission.NewAttributesRecord(as(r.object(), kind), as(r.old(), kind), kind, namespace, r.Name,
		r.Served.GroupResource().WithVersion(version), subresource, operation, options, r.DryRun, r.user())
}

// as gives a custom resource, which is stored in one version, the name of another.
func as(object kube.Object, kind schema.GroupVersionKind) runtime.Object {
	if object == nil {
		return nil
	}
	if object.GetObjectKind().GroupVersionKind() != kind {
		object = objects.Shallow(object)
		object.GetObjectKind().SetGroupVersionKind(kind)
	}
	return object
}

// typed reads a built-in kind that is stored unstructured. The back end decoded
// it through that very type, so this cannot fail.
func typed[T any](object kube.Object) *T {
	value := new(T)
	_ = convert.Into(objects.Content(object), value)
	return value
}
