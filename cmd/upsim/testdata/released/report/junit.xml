<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="upsim" tests="14" failures="0" errors="0" skipped="7" time="0">
  <testsuite name="pdb-allows-no-disruption/as-reported" tests="14" failures="0" errors="0" skipped="7" time="0">
    <testcase name="pdb-allows-no-disruption/as-reported: outcome" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <system-out>Passed  pdb-allows-no-disruption/as-reported: Stuck after 3h7m59s, with 1 expected violation&#xA;  2 nodes: 1 drained, 1 rebooted; seed 1; times are virtual&#xA;  Stuck: the update of the nodes did not finish&#xA;&#xA;Violation (expected) of update-finishes: Deployment/shop/web&#xA;  blocks the drain of worker-1: the eviction of pod web-5977b78495-z4xs4 was refused 648 times (Cannot evict pod as it would violate the pod&#39;s disruption budget. The disruption budget web needs 1 healthy pods and has 1 currently); PodDisruptionBudget/shop/web needs 1 of 1 pod, so it never allows an eviction&#xA;  When: from 353.7s to the end, node worker-1&#xA;     352.7s | node-pools: update Node/worker-1 (cordon)&#xA;     353.7s ! node-pools: evict Pod/shop/web-5977b78495-z4xs4 refused with 429 (Cannot evict pod as it would violate the pod&#39;s disruption budget. The disruption budget web needs 1 healthy pods and has 1 currently)&#xA;   13163.7s ! node-pools: evict Pod/shop/web-5977b78495-z4xs4 refused with 429 (Cannot evict pod as it would violate the pod&#39;s disruption budget. The disruption budget web needs 1 healthy pods and has 1 currently)&#xA;  Advice: Run two replicas, or let the budget allow one disruption (maxUnavailable: 1) and accept a short outage.&#xA;  Fix: not tried&#xA;    kubectl patch poddisruptionbudget.policy/web -n shop --type merge -p &#39;{&#34;spec&#34;:{&#34;minAvailable&#34;:null,&#34;maxUnavailable&#34;:1}}&#39;&#xA;&#xA;Held: available, keeps-serving, no-crash, recovers, unique-port-names&#xA;Not exercised: blocked-never-starts, budget-respected, converges, honest-status, ordered, quiescent, service-targets&#xA;Replay: upsim run pdb-allows-no-disruption --variant as-reported --seed 1&#xA;</system-out>
    </testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: available" classname="upsim.pdb-allows-no-disruption/as-reported" time="0"></testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: blocked-never-starts" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <skipped message="not exercised: the run had nothing for it to check"></skipped>
    </testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: budget-respected" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <skipped message="not exercised: the run had nothing for it to check"></skipped>
    </testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: converges" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <skipped message="not exercised: the run had nothing for it to check"></skipped>
    </testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: honest-status" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <skipped message="not exercised: the run had nothing for it to check"></skipped>
    </testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: keeps-serving" classname="upsim.pdb-allows-no-disruption/as-reported" time="0"></testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: no-crash" classname="upsim.pdb-allows-no-disruption/as-reported" time="0"></testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: ordered" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <skipped message="not exercised: the run had nothing for it to check"></skipped>
    </testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: quiescent" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <skipped message="not exercised: the run had nothing for it to check"></skipped>
    </testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: recovers" classname="upsim.pdb-allows-no-disruption/as-reported" time="0"></testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: service-targets" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <skipped message="not exercised: the run had nothing for it to check"></skipped>
    </testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: unique-port-names" classname="upsim.pdb-allows-no-disruption/as-reported" time="0"></testcase>
    <testcase name="pdb-allows-no-disruption/as-reported: update-finishes" classname="upsim.pdb-allows-no-disruption/as-reported" time="0">
      <system-out>Violation (expected) of update-finishes: Deployment/shop/web&#xA;  blocks the drain of worker-1: the eviction of pod web-5977b78495-z4xs4 was refused 648 times (Cannot evict pod as it would violate the pod&#39;s disruption budget. The disruption budget web needs 1 healthy pods and has 1 currently); PodDisruptionBudget/shop/web needs 1 of 1 pod, so it never allows an eviction&#xA;  When: from 353.7s to the end, node worker-1&#xA;     352.7s | node-pools: update Node/worker-1 (cordon)&#xA;     353.7s ! node-pools: evict Pod/shop/web-5977b78495-z4xs4 refused with 429 (Cannot evict pod as it would violate the pod&#39;s disruption budget. The disruption budget web needs 1 healthy pods and has 1 currently)&#xA;   13163.7s ! node-pools: evict Pod/shop/web-5977b78495-z4xs4 refused with 429 (Cannot evict pod as it would violate the pod&#39;s disruption budget. The disruption budget web needs 1 healthy pods and has 1 currently)&#xA;  Advice: Run two replicas, or let the budget allow one disruption (maxUnavailable: 1) and accept a short outage.&#xA;  Fix: not tried&#xA;    kubectl patch poddisruptionbudget.policy/web -n shop --type merge -p &#39;{&#34;spec&#34;:{&#34;minAvailable&#34;:null,&#34;maxUnavailable&#34;:1}}&#39;&#xA;  Replay: upsim run pdb-allows-no-disruption --variant as-reported --seed 1&#xA;</system-out>
    </testcase>
  </testsuite>
</testsuites>
