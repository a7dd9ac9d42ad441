package memory

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/upsim/upsim/cluster/internal/objects"
)

// pod fills in what pods get and templates do not, and then the rest.
func (f *filler) pod(spec *corev1.PodSpec) {
	if f.needs(spec.TerminationGracePeriodSeconds != nil && *spec.TerminationGracePeriodSeconds < 0) {
		spec.TerminationGracePeriodSeconds = new(int64(1))
	}
	for container := range objects.Containers(spec) {
		resources := &container.Resources
		for name, limit := range resources.Limits { // any order
			if _, requested := resources.Requests[name]; f.needs(!requested) {
				resources.Requests = with(resources.Requests, name, limit)
			}
		}
		for i := range container.Ports {
			if port := &container.Ports[i]; spec.HostNetwork {
				set(f, &port.HostPort, port.ContainerPort)
			}
		}
	}
	if spec.Resources != nil {
		f.podResources(spec)
	}
	f.podSpec(spec)
}

// podResources gives a pod that has limits of its own the requests that it lacks:
// the sum of its containers', or else its limits.
func (f *filler) podResources(spec *corev1.PodSpec) {
	own, pod := spec.Resources, &corev1.Pod{Spec: *spec}
	if len(own.Limits)+len(own.Requests) == 0 {
		return
	}
	complete := func(list *corev1.ResourceList, from corev1.ResourceList, wanted func(corev1.ResourceName) bool) {
		for name, quantity := range from { // any order
			if _, set := (*list)[name]; f.needs(!set && resourcehelper.IsSupportedPodLevelResource(name) && wanted(name)) {
				*list = with(*list, name, quantity)
			}
		}
	}
	complete(&own.Limits, resourcehelper.AggregateContainerLimits(pod, resourcehelper.PodResourcesOptions{}), func(name corev1.ResourceName) bool {
		_, requested := own.Requests[name]
		return hugePages(name) && !requested
	})
	if len(own.Limits) > 0 {
		complete(&own.Requests, resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{}), func(name corev1.ResourceName) bool { return !hugePages(name) })
		complete(&own.Requests, own.Limits, func(corev1.ResourceName) bool { return true })
	}
}

func (f *filler) podSpec(spec *corev1.PodSpec) {
	set(f, &spec.DNSPolicy, corev1.DNSClusterFirst)
	set(f, &spec.RestartPolicy, corev1.RestartPolicyAlways)
	set(f, &spec.SchedulerName, corev1.DefaultSchedulerName)
	point(f, &spec.SecurityContext, corev1.PodSecurityContext{})
	point(f, &spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	set(f, &spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	if f.needs(spec.DeprecatedServiceAccount != spec.ServiceAccountName) {
		spec.DeprecatedServiceAccount = spec.ServiceAccountName
	}
	for container := range objects.Containers(spec) {
		f.container(container)
	}
	// A container's own restart policy is off in 1.34, but for marking a sidecar.
	for i := range spec.Containers {
		if f.needs(spec.Containers[i].RestartPolicy != nil) {
			spec.Containers[i].RestartPolicy = nil
		}
	}
	for i := range spec.InitContainers {
		if policy := spec.InitContainers[i].RestartPolicy; f.needs(policy != nil && *policy != corev1.ContainerRestartPolicyAlways) {
			spec.InitContainers[i].RestartPolicy = nil
		}
	}
	f.quantities(spec.Overhead)
	if spec.Resources != nil {
		f.quantities(spec.Resources.Limits)
		f.quantities(spec.Resources.Requests)
	}
	for i := range spec.Volumes {
		f.volume(&spec.Volumes[i].VolumeSource)
	}
}

func (f *filler) container(container *corev1.Container) {
	if f.needs(container.ImagePullPolicy == "") {
		container.ImagePullPolicy = pullPolicy(container.Image)
	}
	set(f, &container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	set(f, &container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	for i := range container.Ports {
		set(f, &container.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for i := range container.Env {
		if source := container.Env[i].ValueFrom; source != nil {
			f.fieldReference(source.FieldRef)
		}
	}
	f.quantities(container.Resources.Limits)
	f.quantities(container.Resources.Requests)
	for _, probe := range [...]*corev1.Probe{container.LivenessProbe, container.ReadinessProbe, container.StartupProbe} {
		if probe == nil {
			continue
		}
		set(f, &probe.TimeoutSeconds, 1)
		set(f, &probe.PeriodSeconds, 10)
		set(f, &probe.SuccessThreshold, 1)
		set(f, &probe.FailureThreshold, 3)
		f.httpGet(probe.HTTPGet)
		if probe.GRPC != nil {
			point(f, &probe.GRPC.Service, "")
		}
	}
	if hooks := container.Lifecycle; hooks != nil {
		for _, hook := range [...]*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				f.httpGet(hook.HTTPGet)
			}
		}
	}
}

// pullPolicy is Always for a well-formed image whose tag is, or defaults to, latest.
func pullPolicy(image string) corev1.PullPolicy {
	name, _, digested := strings.Cut(image, "@")
	repository, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	wellFormed := repository != "" && strings.Trim(repository, "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
	if wellFormed && (tag == "latest" || !tagged && !digested) {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

// quantities rounds up to thousandths.
func (f *filler) quantities(list corev1.ResourceList) {
	for name, quantity := range list { // any order
		if rounded := quantity.DeepCopy(); f.needs(!rounded.RoundUp(resource.Milli)) {
			list[name] = rounded
		}
	}
}

func (f *filler) httpGet(action *corev1.HTTPGetAction) {
	if action != nil {
		set(f, &action.Path, "/")
		set(f, &action.Scheme, corev1.URISchemeHTTP)
	}
}

func (f *filler) fieldReference(reference *corev1.ObjectFieldSelector) {
	if reference != nil {
		set(f, &reference.APIVersion, "v1")
	}
}

func (f *filler) volume(source *corev1.VolumeSource) {
	const mode = corev1.SecretVolumeSourceDefaultMode
	downward := func(files []corev1.DownwardAPIVolumeFile) {
		for i := range files {
			f.fieldReference(files[i].FieldRef)
		}
	}
	switch {
	case source.Secret != nil:
		point(f, &source.Secret.DefaultMode, mode)
	case source.ConfigMap != nil:
		point(f, &source.ConfigMap.DefaultMode, mode)
	case source.HostPath != nil:
		point(f, &source.HostPath.Type, corev1.HostPathUnset)
	case source.DownwardAPI != nil:
		point(f, &source.DownwardAPI.DefaultMode, mode)
		downward(source.DownwardAPI.Items)
	case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil:
		point(f, &source.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	case source.Projected != nil:
		point(f, &source.Projected.DefaultMode, mode)
		forgetEmpty(f, &source.Projected.Sources)
		for _, projection := range source.Projected.Sources {
			if projection.DownwardAPI != nil {
				downward(projection.DownwardAPI.Items)
			}
			if projection.ServiceAccountToken != nil {
				point(f, &projection.ServiceAccountToken.ExpirationSeconds, 3600)
			}
		}
	case f.needs(*source == corev1.VolumeSource{}):
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
}
