// Glowing rings in the dark, up to eight times brighter than white: for bloom, trails and exposure.
export default function ({ THREE, scene, camera, selection }) {
  scene.background = new THREE.Color("#0b0a18");
  camera.position.set(0, 1.2, 6.4);
  camera.lookAt(0, 0, 0);

  const glowing = (color, power) =>
    new THREE.MeshBasicMaterial({ color: new THREE.Color(color).multiplyScalar(power) });

  const floor = new THREE.GridHelper(40, 50, "#3a3480", "#3a3480");
  floor.position.y = -2.3;
  const core = new THREE.Mesh(
    new THREE.IcosahedronGeometry(0.75),
    new THREE.MeshStandardMaterial({ color: "#dfe4ff", roughness: 0.4, flatShading: true }),
  );
  scene.add(floor, core);
  selection.push(core); // for an effect's mask

  const rings = ["#ff2e88", "#19c8ff", "#ffa726"].map((color, i) => {
    const radius = 1.25 + 0.42 * i;
    const ring = new THREE.Mesh(new THREE.TorusGeometry(radius, 0.028, 8, 96), glowing(color, 4));
    const bead = new THREE.Mesh(new THREE.SphereGeometry(0.1), glowing(color, 8));
    bead.position.x = radius;
    bead.add(new THREE.PointLight(color, 7));
    scene.add(ring.add(bead));
    return ring;
  });
  scene.add(new THREE.HemisphereLight("#8f9bff", "#120a24", 0.8));

  return (time) => {
    core.rotation.set(0.3 * time, 0.4 * time, 0);
    rings.forEach((ring, i) => {
      ring.rotation.set(
        0.9 + 1.1 * i + 0.35 * time,
        0.5 - 0.6 * i + 0.2 * time,
        2 * i + 1.8 * time,
      );
    });
  };
}
