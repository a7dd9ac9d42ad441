// Package references lists what a pod needs by name before it can start.
package references

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

// Reference is a Secret, ConfigMap or ServiceAccount that is not optional.
type Reference struct {
	Kind schema.GroupKind
	Name string
	// Key is empty if the whole object is meant.
	Key string
}

// Of returns those of a pod's variables, volumes and account.
func Of(spec *corev1.PodSpec) (all []Reference) {
	add := func(kind schema.GroupKind, name string, optional *bool, items ...corev1.KeyToPath) {
		if ptr.Deref(optional, false) {
			return
		}
		all = append(all, Reference{Kind: kind, Name: name})
		for _, item := range items {
			all = append(all, Reference{kind, name, item.Key})
		}
	}
	secrets, configMaps := kube.Secrets.GroupKind, kube.ConfigMaps.GroupKind
	if spec.ServiceAccountName != "" {
		add(kube.ServiceAccounts.GroupKind, spec.ServiceAccountName, nil)
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, variable := range container.Env {
			switch from := variable.ValueFrom; {
			case from == nil:
			case from.SecretKeyRef != nil:
				add(secrets, from.SecretKeyRef.Name, from.SecretKeyRef.Optional, corev1.KeyToPath{Key: from.SecretKeyRef.Key})
			case from.ConfigMapKeyRef != nil:
				add(configMaps, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional, corev1.KeyToPath{Key: from.ConfigMapKeyRef.Key})
			}
		}
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				add(secrets, from.SecretRef.Name, from.SecretRef.Optional)
			} else if from.ConfigMapRef != nil {
				add(configMaps, from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
			}
		}
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.Secret != nil:
			add(secrets, volume.Secret.SecretName, volume.Secret.Optional, volume.Secret.Items...)
		case volume.ConfigMap != nil:
			add(configMaps, volume.ConfigMap.Name, volume.ConfigMap.Optional, volume.ConfigMap.Items...)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					add(secrets, source.Secret.Name, source.Secret.Optional, source.Secret.Items...)
				} else if source.ConfigMap != nil {
					add(configMaps, source.ConfigMap.Name, source.ConfigMap.Optional, source.ConfigMap.Items...)
				}
			}
		}
	}
	return all
}

// In reports whether an object, which may be nil, is all that the reference needs.
func (r Reference) In(object kube.Object) bool {
	switch object := object.(type) {
	case *corev1.Secret:
		return r.Key == "" || object.Type == corev1.SecretTypeServiceAccountToken || has(object.Data, r.Key)
	case *corev1.ConfigMap:
		return r.Key == "" || has(object.Data, r.Key) || has(object.BinaryData, r.Key)
	}
	return object != nil
}

// LacksKey is false of an object that the cluster lacks, which is assumed present and whole.
func (r Reference) LacksKey(view kube.View, namespace string) bool {
	object := view.Get(r.Kind, namespace, r.Name)
	return object != nil && !r.In(object)
}

func has[T string | []byte](data map[string]T, key string) bool {
	_, found := data[key]
	return found
}
