package memory

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// pod fills in what pods get and templates do not, and then the rest.
func (f *filler) pod(spec *corev1.PodSpec) {
	if f.needs(spec.TerminationGracePeriodSeconds != nil && *spec.TerminationGracePeriodSeconds < 0) {
		spec.TerminationGracePeriodSeconds = new(int64(1))
	}
	point(f, &spec.EnableServiceLinks, true)
	f.containers(spec, func(container *corev1.Container) {
		resources := &container.Resources
		for name, limit := range resources.Limits { // any order
			if _, requested := resources.Requests[name]; f.needs(!requested) {
				resources.Requests = with(resources.Requests, name, limit)
			}
		}
		if spec.HostNetwork {
			items(f, &container.Ports, func(port *corev1.ContainerPort) { set(f, &port.HostPort, port.ContainerPort) })
		}
	})
	inside(f, &spec.Resources, func(own *corev1.ResourceRequirements) { f.podResources(own, &corev1.Pod{Spec: *spec}) })
	f.podSpec(spec)
}

// podResources gives a pod that has limits of its own the requests that it lacks:
// the sum of its containers', or else its limits.
func (f *filler) podResources(own *corev1.ResourceRequirements, pod *corev1.Pod) {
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
	f.containers(spec, f.container)
	// A container's own restart policy is off in 1.34, but for marking a sidecar.
	items(f, &spec.Containers, func(container *corev1.Container) {
		if f.needs(container.RestartPolicy != nil) {
			container.RestartPolicy = nil
		}
	})
	items(f, &spec.InitContainers, func(container *corev1.Container) {
		if policy := container.RestartPolicy; f.needs(policy != nil && *policy != corev1.ContainerRestartPolicyAlways) {
			container.RestartPolicy = nil
		}
	})
	f.quantities(&spec.Overhead)
	inside(f, &spec.Resources, f.resources)
	items(f, &spec.Volumes, func(volume *corev1.Volume) { f.volume(&volume.VolumeSource) })
}

func (f *filler) containers(spec *corev1.PodSpec, fill func(*corev1.Container)) {
	items(f, &spec.InitContainers, fill)
	items(f, &spec.Containers, fill)
}

func (f *filler) container(container *corev1.Container) {
	if f.needs(container.ImagePullPolicy == "") {
		container.ImagePullPolicy = pullPolicy(container.Image)
	}
	set(f, &container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	set(f, &container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	items(f, &container.Ports, func(port *corev1.ContainerPort) { set(f, &port.Protocol, corev1.ProtocolTCP) })
	items(f, &container.Env, func(variable *corev1.EnvVar) {
		inside(f, &variable.ValueFrom, func(source *corev1.EnvVarSource) { inside(f, &source.FieldRef, f.fieldReference) })
	})
	f.resources(&container.Resources)
	inside(f, &container.LivenessProbe, f.probe)
	inside(f, &container.ReadinessProbe, f.probe)
	inside(f, &container.StartupProbe, f.probe)
	inside(f, &container.Lifecycle, func(hooks *corev1.Lifecycle) {
		inside(f, &hooks.PostStart, f.hook)
		inside(f, &hooks.PreStop, f.hook)
	})
}

func (f *filler) probe(probe *corev1.Probe) {
	set(f, &probe.TimeoutSeconds, 1)
	set(f, &probe.PeriodSeconds, 10)
	set(f, &probe.SuccessThreshold, 1)
	set(f, &probe.FailureThreshold, 3)
	inside(f, &probe.HTTPGet, f.httpGet)
	inside(f, &probe.GRPC, func(action *corev1.GRPCAction) { point(f, &action.Service, "") })
}

func (f *filler) hook(hook *corev1.LifecycleHandler) { inside(f, &hook.HTTPGet, f.httpGet) }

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

func (f *filler) resources(resources *corev1.ResourceRequirements) {
	f.quantities(&resources.Limits)
	f.quantities(&resources.Requests)
}

// quantities rounds up to thousandths.
func (f *filler) quantities(list *corev1.ResourceList) {
	for name, quantity := range *list { // any order
		if rounded := quantity.DeepCopy(); f.needs(!rounded.RoundUp(resource.Milli)) {
			*list = with(*list, name, rounded)
		}
	}
}

func (f *filler) httpGet(action *corev1.HTTPGetAction) {
	set(f, &action.Path, "/")
	set(f, &action.Scheme, corev1.URISchemeHTTP)
}

func (f *filler) fieldReference(reference *corev1.ObjectFieldSelector) {
	set(f, &reference.APIVersion, "v1")
}

func (f *filler) hostPath(source *corev1.HostPathVolumeSource) {
	point(f, &source.Type, corev1.HostPathUnset)
}

func (f *filler) downwardFile(file *corev1.DownwardAPIVolumeFile) {
	inside(f, &file.FieldRef, f.fieldReference)
}

func (f *filler) volume(source *corev1.VolumeSource) {
	const mode = corev1.SecretVolumeSourceDefaultMode
	switch {
	case source.Secret != nil:
		inside(f, &source.Secret, func(secret *corev1.SecretVolumeSource) { point(f, &secret.DefaultMode, mode) })
	case source.ConfigMap != nil:
		inside(f, &source.ConfigMap, func(config *corev1.ConfigMapVolumeSource) { point(f, &config.DefaultMode, mode) })
	case source.HostPath != nil:
		inside(f, &source.HostPath, f.hostPath)
	case source.DownwardAPI != nil:
		inside(f, &source.DownwardAPI, func(downward *corev1.DownwardAPIVolumeSource) {
			point(f, &downward.DefaultMode, mode)
			items(f, &downward.Items, f.downwardFile)
		})
	case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil:
		inside(f, &source.Ephemeral, func(ephemeral *corev1.EphemeralVolumeSource) {
			inside(f, &ephemeral.VolumeClaimTemplate, func(claim *corev1.PersistentVolumeClaimTemplate) {
				point(f, &claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
			})
		})
	case source.Projected != nil:
		inside(f, &source.Projected, func(projected *corev1.ProjectedVolumeSource) {
			point(f, &projected.DefaultMode, mode)
			forgetEmpty(f, &projected.Sources)
			items(f, &projected.Sources, f.projection)
		})
	case f.needs(*source == corev1.VolumeSource{}):
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
}

func (f *filler) projection(projection *corev1.VolumeProjection) {
	inside(f, &projection.DownwardAPI, func(downward *corev1.DownwardAPIProjection) { items(f, &downward.Items, f.downwardFile) })
	inside(f, &projection.ServiceAccountToken, func(token *corev1.ServiceAccountTokenProjection) { point(f, &token.ExpirationSeconds, 3600) })
}
