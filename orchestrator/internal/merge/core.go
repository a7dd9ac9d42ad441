package merge

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (m *merger) service(live, wanted *corev1.Service) {
	live.Spec.Ports, wanted.Spec.Ports = slices.Clone(live.Spec.Ports), slices.Clone(wanted.Spec.Ports)
	for i := range wanted.Spec.Ports {
		port := &wanted.Spec.Ports[i]
		orDefault(&port.Protocol, corev1.ProtocolTCP)
		port.TargetPort = m.Seams.TargetPort(*port)
	}
	live.Spec.Ports = m.Seams.ServicePorts(live.Spec.Ports, wanted.Spec.Ports)
	live.Spec.Type = cmp.Or(wanted.Spec.Type, corev1.ServiceTypeClusterIP)
	live.Spec.Selector = wanted.Spec.Selector
}

func targetPort(port corev1.ServicePort) intstr.IntOrString {
	if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
		return intstr.FromInt32(port.Port)
	}
	return port.TargetPort
}

func servicePortKey(port corev1.ServicePort) portKey {
	return keyOfPort(port.Name, port.Port, port.Protocol)
}

func (m *merger) configMap(live, wanted *corev1.ConfigMap) {
	live.Data = addKeys(live.Data, wanted.Data)
	live.BinaryData = m.Seams.BinaryData(live.BinaryData, wanted.BinaryData)
}

func serviceAccount(live, wanted *corev1.ServiceAccount) {
	live.AutomountServiceAccountToken = wanted.AutomountServiceAccountToken
}
