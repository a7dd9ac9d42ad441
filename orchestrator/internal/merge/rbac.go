package merge

import rbacv1 "k8s.io/api/rbac/v1"

func role(live, wanted *rbacv1.Role) { live.Rules = wanted.Rules }

func (m *merger) clusterRole(live, wanted *rbacv1.ClusterRole) {
	live.AggregationRule = wanted.AggregationRule
	if wanted.AggregationRule == nil {
		live.Rules = wanted.Rules
	} else {
		live.Rules = m.Seams.AggregatedRules(live.Rules, wanted.Rules)
	}
}

func (m *merger) roleBinding(live, wanted *rbacv1.RoleBinding) {
	live.Subjects, live.RoleRef = wanted.Subjects, m.roleRef(wanted.RoleRef)
}

func (m *merger) clusterRoleBinding(live, wanted *rbacv1.ClusterRoleBinding) {
	live.Subjects, live.RoleRef = wanted.Subjects, m.roleRef(wanted.RoleRef)
}

func (m *merger) roleRef(ref rbacv1.RoleRef) rbacv1.RoleRef {
	ref.APIGroup = m.Seams.RoleRefGroup(ref)
	return ref
}
