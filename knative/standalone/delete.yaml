# The patch's target says what is deleted. Kustomize wants a kind and a name here all the same.
$patch: delete
apiVersion: v1
kind: Any
metadata:
  name: any
