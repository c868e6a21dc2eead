# Merge these keys into Argo CD's ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.placement.kubernetes-fleet.io_ClusterResourcePlacement: &health |
    local health = {
      ApplyFailed = "Degraded",
      ClusterUnreachable = "Degraded",
      InvalidResourceSelectors = "Degraded",
      NoClusters = "Degraded",
      NothingSelected = "Degraded",
      OverriddenFailed = "Degraded",
      PipelineBlocked = "Degraded",
      RemovalHeld = "Degraded",
      DivisionFailed = "Degraded",
      RolledBack = "Degraded",
      RolloutFailed = "Degraded",
      SchedulingPolicyUnfulfilled = "Degraded",
      SnapshotFailed = "Degraded",
      OutsideWindow = "Suspended",
      Paused = "Suspended",
      RolloutControlledByExternalController = "Suspended",
      WaitingForApproval = "Suspended",
    }
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.type == "Ready" and condition.observedGeneration == obj.metadata.generation then
        if condition.status == "True" then
          return {status = "Healthy", message = condition.message}
        end
        -- A pod that is only slow to start has the same reason.
        for _, trouble in ipairs({"cannot pull the image", "cannot be created", "keeps crashing", "progress deadline"}) do
          if string.find(condition.message or "", trouble, 1, true) then
            return {status = "Degraded", message = condition.message}
          end
        end
        return {status = health[condition.reason] or "Progressing", message = condition.message}
      end
    end
    return {status = "Progressing", message = "Waiting for the hub to read the placement"}
  resource.customizations.health.placement.kubernetes-fleet.io_ResourcePlacement: *health
  # For string.find.
  resource.customizations.useOpenLibs.placement.kubernetes-fleet.io_ClusterResourcePlacement: "true"
  resource.customizations.useOpenLibs.placement.kubernetes-fleet.io_ResourcePlacement: "true"
