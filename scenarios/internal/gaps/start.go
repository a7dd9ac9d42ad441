package gaps

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

// shortProbeDelay is of the order of the time that any simulated pod takes to start.
const shortProbeDelay = 30 * time.Second

// startAssumptions covers what would delay or stop a real pod's start, and not a simulated one's.
func (f *Finder) startAssumptions(namespace string, spec *corev1.PodSpec) (assumptions []string) {
	var delay time.Duration
	needs := func(kind, name, key string, optional *bool) {
		if !ptr.Deref(optional, false) && f.lacksKey(kind, namespace, name, key) {
			assumptions = append(assumptions, fmt.Sprintf("missing keys do not stop a pod: %s %s is assumed to get its key %s", kind, name, key))
		}
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			container := &containers[i]
			for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe} {
				if probe != nil {
					delay = max(delay, time.Duration(probe.InitialDelaySeconds)*time.Second)
				}
			}
			keysOfVariables(container.Env, needs)
		}
	}
	for i := range spec.Volumes {
		keysOfVolume(&spec.Volumes[i], needs)
	}
	if delay > max(shortProbeDelay, f.Timings.PodStart.Min) {
		assumptions = append(assumptions, fmt.Sprintf("probes are not simulated: its pods are assumed ready after the podStart timing, not their initial delay of %s", delay))
	}
	return assumptions
}

// lacksKey is false of an object that the cluster lacks, which is assumed present and whole.
func (f *Finder) lacksKey(kind, namespace, name, key string) bool {
	if kind == kube.Secrets.Kind {
		secret := kube.Secrets.Get(f.View, namespace, name)
		return secret != nil && secret.Type != corev1.SecretTypeServiceAccountToken && !has(secret.Data, key)
	}
	config := kube.ConfigMaps.Get(f.View, namespace, name)
	return config != nil && !has(config.Data, key) && !has(config.BinaryData, key)
}

func has[T string | []byte](data map[string]T, key string) bool {
	_, found := data[key]
	return found
}

type keyVisitor func(kind, name, key string, optional *bool)

func keysOfVariables(variables []corev1.EnvVar, visit keyVisitor) {
	for _, variable := range variables {
		switch source := variable.ValueFrom; {
		case source == nil:
		case source.SecretKeyRef != nil:
			visit(kube.Secrets.Kind, source.SecretKeyRef.Name, source.SecretKeyRef.Key, source.SecretKeyRef.Optional)
		case source.ConfigMapKeyRef != nil:
			visit(kube.ConfigMaps.Kind, source.ConfigMapKeyRef.Name, source.ConfigMapKeyRef.Key, source.ConfigMapKeyRef.Optional)
		}
	}
}

func keysOfVolume(volume *corev1.Volume, visit keyVisitor) {
	files := func(kind, name string, items []corev1.KeyToPath, optional *bool) {
		for _, item := range items {
			visit(kind, name, item.Key, optional)
		}
	}
	switch {
	case volume.Secret != nil:
		files(kube.Secrets.Kind, volume.Secret.SecretName, volume.Secret.Items, volume.Secret.Optional)
	case volume.ConfigMap != nil:
		files(kube.ConfigMaps.Kind, volume.ConfigMap.Name, volume.ConfigMap.Items, volume.ConfigMap.Optional)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				files(kube.Secrets.Kind, source.Secret.Name, source.Secret.Items, source.Secret.Optional)
			}
			if source.ConfigMap != nil {
				files(kube.ConfigMaps.Kind, source.ConfigMap.Name, source.ConfigMap.Items, source.ConfigMap.Optional)
			}
		}
	}
}
