package merge

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

const injectProxyAnnotation = "config.openshift.io/inject-proxy"

// Proxy is the cluster's proxy. The zero value means that it has none.
type Proxy struct {
	HTTP, HTTPS, NoProxy string
}

// inject appends the proxy variables to the containers that a workload names.
func (p Proxy) inject(workload object) error {
	names := workload.GetAnnotations()[injectProxyAnnotation]
	if p == (Proxy{}) || names == "" {
		return nil
	}
	var pod *corev1.PodSpec
	switch workload := workload.(type) {
	case *appsv1.Deployment:
		pod = &workload.Spec.Template.Spec
	case *appsv1.DaemonSet:
		pod = &workload.Spec.Template.Spec
	default:
		return nil
	}
	*pod = *pod.DeepCopy()
	for name := range strings.SplitSeq(names, ",") {
		container := findContainer(pod, name)
		if container == nil {
			return fmt.Errorf("the annotation %s names the container %q, which does not exist", injectProxyAnnotation, name)
		}
		container.Env = append(container.Env,
			corev1.EnvVar{Name: "HTTP_PROXY", Value: p.HTTP},
			corev1.EnvVar{Name: "HTTPS_PROXY", Value: p.HTTPS},
			corev1.EnvVar{Name: "NO_PROXY", Value: p.NoProxy})
	}
	return nil
}

func findContainer(pod *corev1.PodSpec, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{pod.Containers, pod.InitContainers} {
		for i := range containers {
			if containers[i].Name == name {
				return &containers[i]
			}
		}
	}
	return nil
}
