package machines

import corev1 "k8s.io/api/core/v1"

// ControlPlane reports whether a node has that role, under any of its names.
func ControlPlane(node *corev1.Node) bool {
	for _, role := range []string{"master", "control-plane", "controlplane"} {
		if _, has := node.Labels[RolePrefix+role]; has || node.Labels["kubernetes.io/role"] == role {
			return true
		}
	}
	return false
}

// RolePrefix begins the label that gives a node its role.
const RolePrefix = "node-role.kubernetes.io/"
