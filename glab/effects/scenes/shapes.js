// A knot on a stage, with three lamps in orbit. The lamps are brighter than white, for bloom.
export default function ({ THREE, scene, camera, controls, selection }) {
  scene.background = new THREE.Color("#141a2b");
  camera.position.set(0, 2.1, 6.2);
  controls.target.set(0, 0.85, 0);

  scene.add(new THREE.HemisphereLight("#b9ccff", "#33283a", 1.1));
  const sun = new THREE.DirectionalLight("#fff1dc", 2.4);
  sun.position.set(3, 6, 4);
  sun.castShadow = true;
  sun.shadow.mapSize.set(1024, 1024);
  sun.shadow.normalBias = 0.03;
  scene.add(sun);

  function solid(geometry, color, position, roughness = 0.35) {
    const mesh = new THREE.Mesh(geometry, new THREE.MeshStandardMaterial({ color, roughness }));
    mesh.position.set(...position);
    mesh.castShadow = mesh.receiveShadow = true;
    scene.add(mesh);
    return mesh;
  }
  solid(new THREE.CylinderGeometry(3.7, 3.7, 0.2, 64), "#566080", [0, -0.1, 0], 0.8);
  const knot = solid(new THREE.TorusKnotGeometry(0.68, 0.23, 128, 20), "#ff6a3d", [0, 1.4, 0]);
  const box = solid(new THREE.BoxGeometry(0.95, 0.95, 0.95), "#22c7b4", [-2.15, 0.475, 0.5]);
  box.rotation.y = 0.7;
  solid(new THREE.SphereGeometry(0.6, 40, 24), "#f7d154", [2.15, 0.6, 0.6], 0.25);
  solid(new THREE.ConeGeometry(0.5, 1.4, 40), "#8f7bff", [1.7, 0.7, -1.9]);

  knot.name = "knot";
  box.name = "box";
  selection.push(knot); // for an effect's mask

  const lamps = ["#ff4f9a", "#4fc3ff", "#ffc46b"].map((name) => {
    const color = new THREE.Color(name).multiplyScalar(7);
    const lamp = new THREE.Mesh(
      new THREE.SphereGeometry(0.13),
      new THREE.MeshBasicMaterial({ color }),
    );
    scene.add(lamp);
    return lamp;
  });

  return (time) => {
    knot.rotation.set(0.3 * time, 0.5 * time, 0);
    lamps.forEach((lamp, i) => {
      const angle = 1.1 * time + (i * 2 * Math.PI) / 3 + 0.3;
      lamp.position.set(
        1.75 * Math.cos(angle),
        1.8 + 0.5 * Math.sin(2 * angle),
        1.75 * Math.sin(angle),
      );
    });
  };
}
