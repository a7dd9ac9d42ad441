package merge

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func (m *merger) template(liveTemplate, wantedTemplate *corev1.PodTemplateSpec) {
	metadata(liveTemplate, wantedTemplate)
	liveTemplate.Spec = *liveTemplate.Spec.DeepCopy()
	live, wanted := &liveTemplate.Spec, wantedTemplate.Spec.DeepCopy()
	defaultPod(wanted)

	containerName := func(c corev1.Container) string { return c.Name }
	live.InitContainers = keyed(live.InitContainers, wanted.InitContainers, containerName, m.Seams.DropContainers, m.container)
	live.Containers = keyed(live.Containers, wanted.Containers, containerName, m.Seams.DropContainers, m.container)
	live.Volumes = keyed(live.Volumes, wanted.Volumes, func(v corev1.Volume) string { return v.Name }, m.Seams.DropVolumes, overwrite)

	live.HostNetwork = wanted.HostNetwork
	live.HostUsers = wanted.HostUsers
	live.AutomountServiceAccountToken = wanted.AutomountServiceAccountToken
	live.ShareProcessNamespace = wanted.ShareProcessNamespace
	live.Priority = wanted.Priority
	live.DNSPolicy = wanted.DNSPolicy
	live.TerminationGracePeriodSeconds = wanted.TerminationGracePeriodSeconds
	ifSet(&live.RestartPolicy, wanted.RestartPolicy)
	ifSet(&live.ServiceAccountName, wanted.ServiceAccountName)
	ifSet(&live.PriorityClassName, wanted.PriorityClassName)
	ifSet(&live.Affinity, wanted.Affinity)
	live.NodeSelector = addKeys(live.NodeSelector, wanted.NodeSelector)
	live.SecurityContext = podSecurity(live.SecurityContext, wanted.SecurityContext)

	var modified bool
	if live.Tolerations, modified = m.Seams.Tolerations(live.Tolerations, wanted.Tolerations); modified {
		m.touched = append(m.touched, m.templatePath()+".spec.tolerations")
	}
}

func (m *merger) templatePath() string {
	if m.manifest.Key.Kind == "CronJob" {
		return "spec.jobTemplate.spec.template"
	}
	return "spec.template"
}

// tolerations only adds, by whole entries, so one that is edited leaves its old
// form behind. Of an entry that the manifest has, one copy is kept.
func tolerations(live, wanted []corev1.Toleration) (merged []corev1.Toleration, modified bool) {
	for _, entry := range slices.Concat(live, wanted) {
		same := func(other corev1.Toleration) bool {
			return entry.MatchToleration(&other) && ptr.Equal(entry.TolerationSeconds, other.TolerationSeconds)
		}
		if !slices.ContainsFunc(wanted, same) || !slices.ContainsFunc(merged, same) {
			merged = append(merged, entry)
		}
	}
	return merged, len(merged) != len(live)
}

func (m *merger) container(live, wanted corev1.Container) corev1.Container {
	ifSet(&live.Image, wanted.Image)
	ifSet(&live.WorkingDir, wanted.WorkingDir)
	live.Command = wanted.Command
	live.Args = wanted.Args
	live.Resources.Limits = wanted.Resources.Limits
	live.Resources.Requests = wanted.Resources.Requests
	live.Env = m.Seams.Env(live.Env, wanted.Env)
	live.EnvFrom = m.Seams.EnvFrom(live.EnvFrom, wanted.EnvFrom)
	live.Ports = keyed(live.Ports, wanted.Ports, containerPortKey, m.Seams.DropContainerPorts, overwrite)
	live.VolumeMounts = m.Seams.Mounts(live.VolumeMounts, wanted.VolumeMounts)
	live.LivenessProbe = m.probe(live.LivenessProbe, wanted.LivenessProbe)
	live.ReadinessProbe = m.probe(live.ReadinessProbe, wanted.ReadinessProbe)
	live.SecurityContext = containerSecurity(live.SecurityContext, wanted.SecurityContext)
	return live
}

func mountPath(mount corev1.VolumeMount) string { return mount.MountPath }

// portKey is a port's name or, if it has none, its number and protocol.
type portKey struct {
	name     string
	number   int32
	protocol corev1.Protocol
}

func keyOfPort(name string, number int32, protocol corev1.Protocol) portKey {
	if name != "" {
		return portKey{name: name}
	}
	return portKey{number: number, protocol: cmp.Or(protocol, corev1.ProtocolTCP)}
}

func containerPortKey(port corev1.ContainerPort) portKey {
	return keyOfPort(port.Name, port.ContainerPort, port.Protocol)
}

func (m *merger) probe(live, wanted *corev1.Probe) *corev1.Probe {
	if live == nil || wanted == nil {
		return m.Seams.LoneProbe(live, wanted)
	}
	return new(m.Seams.Probe(*live, *wanted))
}

func handlerAndTimings(live, wanted corev1.Probe) corev1.Probe {
	wanted.TerminationGracePeriodSeconds = live.TerminationGracePeriodSeconds
	return wanted
}
