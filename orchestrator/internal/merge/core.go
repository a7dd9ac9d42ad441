package merge

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (m *merger) service(live, wanted *corev1.Service) {
	target := targetPort
	if m.Seams.TargetPort != nil {
		target = m.Seams.TargetPort
	}
	for i := range wanted.Spec.Ports {
		port := &wanted.Spec.Ports[i]
		orDefault(&port.Protocol, corev1.ProtocolTCP)
		port.TargetPort = target(*port)
	}
	live.Spec.Ports = ruleOr(m.Seams.ServicePorts, m.servicePorts)(live.Spec.Ports, wanted.Spec.Ports)
	live.Spec.Type = cmp.Or(wanted.Spec.Type, corev1.ServiceTypeClusterIP)
	live.Spec.Selector = wanted.Spec.Selector
}

func targetPort(port corev1.ServicePort) intstr.IntOrString {
	if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
		return intstr.FromInt32(port.Port)
	}
	return port.TargetPort
}

// servicePorts sends an allocated node port as zero. The server puts it back.
func (m *merger) servicePorts(live, wanted []corev1.ServicePort) []corev1.ServicePort {
	key := func(port corev1.ServicePort) portKey { return keyOfPort(port.Name, port.Port, port.Protocol) }
	return keyed(live, wanted, key, m.Seams.DropServicePorts, overwrite)
}

func (m *merger) configMap(live, wanted *corev1.ConfigMap) {
	live.Data = addKeys(live.Data, wanted.Data)
	live.BinaryData = ruleOr(m.Seams.BinaryData, addKeys)(live.BinaryData, wanted.BinaryData)
}

func serviceAccount(live, wanted *corev1.ServiceAccount) {
	live.AutomountServiceAccountToken = wanted.AutomountServiceAccountToken
}
