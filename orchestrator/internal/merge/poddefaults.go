package merge

import corev1 "k8s.io/api/core/v1"

// defaultPod fills in a manifest's pod before it is compared. These are the
// operator's defaults and not the server's: it knows fewer, and it adds host
// ports, which the server gives only to pods.
func defaultPod(pod *corev1.PodSpec) {
	orDefault(&pod.DNSPolicy, corev1.DNSClusterFirst)
	orDefault(&pod.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			defaultContainer(&containers[i], pod.HostNetwork)
		}
	}
	for i := range pod.Volumes {
		defaultVolume(&pod.Volumes[i].VolumeSource)
	}
}

func defaultContainer(container *corev1.Container, hostNetwork bool) {
	for _, variable := range container.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.FieldRef != nil {
			orDefault(&variable.ValueFrom.FieldRef.APIVersion, "v1")
		}
	}
	for i := range container.Ports {
		port := &container.Ports[i]
		orDefault(&port.Protocol, corev1.ProtocolTCP)
		if hostNetwork {
			orDefault(&port.HostPort, port.ContainerPort)
		}
	}
	defaultProbe(container.LivenessProbe)
	defaultProbe(container.ReadinessProbe)
}

func defaultProbe(probe *corev1.Probe) {
	if probe == nil {
		return
	}
	orDefault(&probe.TimeoutSeconds, 1)
	orDefault(&probe.PeriodSeconds, 10)
	orDefault(&probe.SuccessThreshold, 1)
	orDefault(&probe.FailureThreshold, 3)
	if probe.HTTPGet != nil {
		orDefault(&probe.HTTPGet.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultVolume(source *corev1.VolumeSource) {
	mode := new(int32(0o644))
	switch {
	case *source == corev1.VolumeSource{}:
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case source.Secret != nil:
		orDefault(&source.Secret.DefaultMode, mode)
	case source.ConfigMap != nil:
		orDefault(&source.ConfigMap.DefaultMode, mode)
	case source.DownwardAPI != nil:
		orDefault(&source.DownwardAPI.DefaultMode, mode)
	case source.HostPath != nil:
		orDefault(&source.HostPath.Type, new(corev1.HostPathUnset))
	case source.Projected != nil && source.Projected.DefaultMode == nil:
		source.Projected.DefaultMode = mode
		for _, projection := range source.Projected.Sources {
			if token := projection.ServiceAccountToken; token != nil {
				orDefault(&token.ExpirationSeconds, new(int64(3600)))
			}
		}
	}
}
