package applied

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// assumptions is what was taken to be in the cluster already.
type assumptions struct {
	warned map[[2]string]bool
	// groups are those of the kinds that were assumed.
	groups []string
}

func (u *Updater) warnOnce(kind, subject, message string) {
	if u.warned == nil {
		u.warned = map[[2]string]bool{}
	}
	if !u.warned[[2]string{subject, message}] {
		u.warned[[2]string{subject, message}] = true
		u.Warn(kind, subject, message)
	}
}

const wasThere = "is used by a release that does not define it, and is assumed present"

// unknown reports whether the real cluster may have objects of a kind that ours lacks.
// The first release did install there, and a dump may have left the kind out.
func (u *Updater) unknown(kind schema.GroupKind, installing bool) bool {
	return installing || u.Input.Snapshot != nil && !u.Input.Snapshot.Collected(kind)
}

// AssumeKinds defines the custom kinds that manifests use, and that neither they nor the cluster define, where the real cluster may.
func (s *Session) AssumeKinds(manifests []Manifest) (err error) {
	u := s.updater
	killed := s.Do(func() {
		scopes := u.scopes(manifests)
		for _, m := range manifests {
			kind := m.Object.GroupVersionKind()
			_, defined := scopes[kind.GroupKind()]
			ownGroup := slices.ContainsFunc(kinds.All(), func(row *kinds.Kind) bool { return row.Group == kind.Group })
			if defined || ownGroup || !strings.Contains(kind.Group, ".") || !u.unknown(kube.CRDs, s.Installing) && !slices.Contains(u.groups, kind.Group) {
				continue
			}
			clusterScoped, _ := manifest.ClusterScoped(kind.GroupKind())
			clusterScoped = clusterScoped || m.Object.GetNamespace() == "" && strings.HasPrefix(kind.Kind, "Cluster") && kind.Kind != "Cluster"
			scopes[kind.GroupKind()], u.groups = clusterScoped, invariants.With(u.groups, kind.Group)
			err = errors.Join(err, u.Admin.Persist(func() error {
				return admin.Define(u.Cluster, admin.OpenDefinition{Kind: kind.GroupKind(), Versions: []string{kind.Version}, Namespaced: !clusterScoped})
			}))
			u.warnOnce(invariants.Assumed, kind.Kind, "this kind "+wasThere)
		}
	})
	return cmp.Or(killed, err)
}

// assume creates what manifests need and do not have, where the real cluster may have it.
func (u *Updater) assume(namespace string, manifests []Manifest, installing bool) (err error) {
	scopes, defined := u.scopes(manifests), map[sim.Key]bool{}
	for _, m := range manifests {
		defined[keyOf(m.Object, namespace, scopes)] = true
	}
	need := func(kind schema.GroupKind, namespace, name string, content map[string]any) {
		key := sim.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
		if name == "" || defined[key] || u.view.Get(kind, namespace, name) != nil || !u.unknown(kind, installing) {
			return
		}
		if _, removed := u.previous.lookUp(key); removed {
			return
		}
		object := &unstructured.Unstructured{Object: content}
		object.SetGroupVersionKind(kind.WithVersion("v1"))
		object.SetNamespace(namespace)
		object.SetName(name)
		if _, refused := admin.Send(u.Cluster, kube.Restore, object, "assumed to exist"); refused == nil && key.Kind != kube.Namespaces.Kind {
			u.warnOnce(invariants.Assumed, key.String(), wasThere)
		} else if !apierrors.IsNotFound(refused) { // a namespace that the release makes holds nothing yet
			err = errors.Join(err, refused)
		}
	}
	for _, m := range manifests {
		key := keyOf(m.Object, namespace, scopes)
		need(kube.Namespaces.GroupKind, "", key.Namespace, nil)
		var classes []*string
		switch typed := typedOf(m.Object).(type) {
		case *corev1.PersistentVolumeClaim:
			classes = append(classes, typed.Spec.StorageClassName)
		case *appsv1.StatefulSet:
			for _, claim := range typed.Spec.VolumeClaimTemplates {
				classes = append(classes, claim.Spec.StorageClassName)
			}
		}
		for _, class := range classes {
			need(kube.StorageClasses.GroupKind, "", ptr.Deref(class, ""), map[string]any{"provisioner": "disk.upsim.example", "volumeBindingMode": "WaitForFirstConsumer"})
		}
		if template := kube.TemplateOf(typedOf(m.Object)); template != nil {
			spec := &template.Spec
			if spec.ServiceAccountName != "default" {
				need(kube.ServiceAccounts.GroupKind, key.Namespace, spec.ServiceAccountName, nil)
			}
			need(kube.PriorityClasses.GroupKind, "", spec.PriorityClassName, nil)
			need(schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}, "", ptr.Deref(spec.RuntimeClassName, ""), map[string]any{"handler": "assumed"})
		}
	}
	return err
}

func (r *release) lookUp(key sim.Key) (m Manifest, found bool) {
	if r != nil {
		m, found = r.manifests[key]
	}
	return m, found
}

// typedOf returns a manifest as its Go type, or nil if it has none or does not fit that.
func typedOf(object *unstructured.Unstructured) kube.Object {
	object = manifest.Convert(object)
	typed, ok := manifest.New(kube.KindOf(object)).(kube.Object)
	if !ok || convert.Into(object.Object, typed) != nil {
		return nil
	}
	return typed
}

// MakeNamespace creates the release's own, as helm --create-namespace does.
func (s *Session) MakeNamespace(namespace metav1.ObjectMeta) (err error) {
	killed := s.Do(func() {
		if kube.Namespaces.Get(s.View, "", namespace.Name) == nil {
			object := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kube.Namespaces.Kind}, ObjectMeta: namespace}
			_, err = admin.Send(s.updater.Cluster, kube.Restore, object, "assumed to exist")
		}
	})
	return cmp.Or(killed, err)
}
