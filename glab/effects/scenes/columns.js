// A colonnade in low sun, 60 units long: a scene with depth, for fog.
export default function ({ THREE, scene, camera, controls, selection }) {
  scene.background = new THREE.Color("#8fbdf0");
  camera.position.set(1.1, 1.7, 7);
  controls.target.set(0, 1.7, 0);

  scene.add(new THREE.HemisphereLight("#cfe2ff", "#8a6548", 1.2));
  const sun = new THREE.DirectionalLight("#ffdfb0", 3);
  sun.position.set(-22, 18, 12);
  sun.castShadow = true;
  sun.shadow.mapSize.set(2048, 2048);
  sun.shadow.normalBias = 0.05;
  Object.assign(sun.shadow.camera, { left: -45, right: 20, top: 25, bottom: -15 });
  scene.add(sun);

  function solid(geometry, color, ...position) {
    const mesh = new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color }));
    mesh.position.set(...position);
    mesh.castShadow = mesh.receiveShadow = true;
    scene.add(mesh);
    return mesh;
  }
  solid(new THREE.BoxGeometry(200, 0.2, 200), "#b8794c", 0, -0.1, 0);
  solid(new THREE.BoxGeometry(2.4, 0.04, 70), "#24707c", 0, 0, -25);
  const shaft = new THREE.CylinderGeometry(0.3, 0.36, 4, 20);
  const block = new THREE.BoxGeometry(0.95, 0.3, 0.95);
  const beam = new THREE.BoxGeometry(6.6, 0.4, 0.7);
  for (let z = 1; z > -58; z -= 4.5) {
    solid(beam, "#c8553d", 0, 4.35, z);
    for (const x of [-2.7, 2.7]) {
      solid(shaft, "#f1e6d2", x, 2, z);
      for (const y of [0.15, 4]) solid(block, "#e2d3b8", x, y, z);
    }
  }
  const ball = solid(new THREE.SphereGeometry(0.5, 32, 20), "#ffc93c", 0, 0.5, 0);
  selection.push(ball); // for an effect's mask

  return (time) => {
    ball.position.set(0, 0.5 + 1.4 * Math.abs(Math.cos(2 * time)), -5 + 6 * Math.cos(0.5 * time));
  };
}
