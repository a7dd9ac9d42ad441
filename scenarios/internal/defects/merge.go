package defects

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/seams"
)

var _ = register(
	mergeDefect("keep-dropped-ports", "Red Hat bug 1801300",
		"A container port that a manifest drops is never removed.",
		func(s *seams.Merge) { s.DropContainerPorts = dropNothing }),
	mergeDefect("panic-on-removal", "Red Hat bug 1783221",
		"Removing a container or port that is not the last indexes past the end of the list.",
		func(s *seams.Merge) {
			s.DropContainers, s.DropContainerPorts, s.DropServicePorts = dropWhileRanging, dropWhileRanging, dropWhileRanging
		}),
	mergeDefect("unmerged-service-ports", "Red Hat bug 1769717",
		"A Service keeps the ports that it was created with.",
		func(s *seams.Merge) { s.ServicePorts = keepLive }),
	mergeDefect("keep-dropped-probe", "Red Hat bug 1791863",
		"A probe that a manifest drops is never removed.",
		func(s *seams.Merge) {
			s.LoneProbe = func(live, wanted *corev1.Probe) *corev1.Probe { return cmp.Or(wanted, live) }
		}),
	mergeDefect("unmerged-probe-timings", "Red Hat bug 1847672",
		"Of a probe's numbers, only the initial delay is merged.",
		func(s *seams.Merge) {
			s.Probe = func(live, wanted corev1.Probe) corev1.Probe {
				live.ProbeHandler, live.InitialDelaySeconds = wanted.ProbeHandler, wanted.InitialDelaySeconds
				return live
			}
		}),
	mergeDefect("keep-dropped-env", "Red Hat bug 1951339",
		"A container keeps its env and envFrom when the manifest has none.",
		func(s *seams.Merge) { s.Env, s.EnvFrom = keepIfOmitted, keepIfOmitted }),
	mergeDefect("tolerations-by-key", "Red Hat bug 1941901",
		"Tolerations are matched by key, so two with one key overwrite each other on every pass.",
		func(s *seams.Merge) {
			s.Tolerations = tolerationsByKey
			repeatWritesOf(s, ".tolerations")
		}),
	mergeDefect("keep-dropped-volumes", "Red Hat bug 2002834",
		"A volume or mount that a manifest drops is never removed.",
		func(s *seams.Merge) { s.DropVolumes, s.DropMounts = dropNothing, dropNothing }),
	mergeDefect("mounts-by-name", "Red Hat bug 2026560",
		"Mounts are matched by volume name, so one volume cannot be mounted at two paths.",
		func(s *seams.Merge) { s.Mounts = mountsByName }),
	mergeDefect("ignore-omitted-replicas", "Red Hat bug 2028217",
		"A Deployment whose manifest has no replica count keeps whatever count it has.",
		func(s *seams.Merge) { s.Replicas = func(live, wanted *int32) *int32 { return cmp.Or(wanted, live) } }),
	mergeDefect("unmerged-strategy", "Red Hat bug 2000938",
		"A Deployment keeps the strategy that it was created with.",
		func(s *seams.Merge) { s.Strategy = keepLive[appsv1.DeploymentStrategy] }),
	mergeDefect("unmerged-binary-data", "OCPBUGS-73929",
		"A ConfigMap keeps the binaryData that it was created with.",
		func(s *seams.Merge) { s.BinaryData = keepLive }),
	mergeDefect("undefaulted-target-port", "Red Hat bug 1881481",
		"A Service port without a targetPort is written on every pass.",
		func(s *seams.Merge) {
			s.TargetPort = func(port corev1.ServicePort) intstr.IntOrString { return port.TargetPort }
			repeatWritesOf(s, ".targetPort")
		}),
	mergeDefect("undefaulted-role-ref", "Red Hat bug 1881520",
		"A role binding without roleRef.apiGroup is written on every pass.",
		func(s *seams.Merge) {
			s.RoleRefGroup = func(ref rbacv1.RoleRef) string { return ref.APIGroup }
			repeatWritesOf(s, "roleRef.apiGroup")
		}),
	mergeDefect("erase-ca-bundle", "OCPBUGS-702",
		"The CA bundle that is injected into a CRD's conversion webhook is erased on every pass.",
		func(s *seams.Merge) { s.InjectedCABundle = takeWanted }),
	mergeDefect("overwrite-aggregated-rules", "OCPBUGS-19391",
		"The rules that are aggregated into a ClusterRole are erased on every pass.",
		func(s *seams.Merge) { s.AggregatedRules = takeWanted }),
)

func mergeDefect(name, report, summary string, install func(*seams.Merge)) Defect {
	return Defect{Name: name, Report: report, Summary: summary, Install: func(s *seams.Seams) { install(&s.Merge) }}
}

// repeatWritesOf makes the merger forget that writing a field changed nothing,
// as the operator that had these bugs did.
func repeatWritesOf(s *seams.Merge, field string) {
	others := s.Repeat
	s.Repeat = func(path string) bool { return strings.HasSuffix(path, field) || others != nil && others(path) }
}

func keepLive[T any](live, _ T) T { return live }

func takeWanted[T any](_, wanted T) T { return wanted }

func keepIfOmitted[T any](live, wanted []T) []T {
	if len(wanted) == 0 {
		return live
	}
	return wanted
}

func dropNothing[T any](live []T, _ func(T) bool) []T { return live }

// dropWhileRanging runs over the list's first length while the list shrinks.
func dropWhileRanging[T any](live []T, unlisted func(T) bool) []T {
	for i := range live {
		if unlisted(live[i]) {
			live = append(live[:i], live[i+1:]...)
		}
	}
	return live
}

func tolerationsByKey(live, wanted []corev1.Toleration) (merged []corev1.Toleration, modified bool) {
	for _, toleration := range wanted {
		switch i := slices.IndexFunc(live, func(other corev1.Toleration) bool { return other.Key == toleration.Key }); {
		case i < 0:
			live, modified = append(live, toleration), true
		case !equality.Semantic.DeepEqual(live[i], toleration):
			live[i], modified = toleration, true
		}
	}
	return live, modified
}

func mountsByName(live, wanted []corev1.VolumeMount) []corev1.VolumeMount {
	find := func(mounts []corev1.VolumeMount, name string) int {
		return slices.IndexFunc(mounts, func(mount corev1.VolumeMount) bool { return mount.Name == name })
	}
	var merged []corev1.VolumeMount
	for _, mount := range live {
		if i := find(wanted, mount.Name); i >= 0 {
			merged = append(merged, wanted[i])
		}
	}
	for _, mount := range wanted {
		if find(merged, mount.Name) < 0 {
			merged = append(merged, mount)
		}
	}
	return merged
}
