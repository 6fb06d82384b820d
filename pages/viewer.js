// The 3D view. All views of a page share one WebGL context, as browsers allow only a few.

const TINTS = [0xf2a33c, 0x5ab4f0, 0x7ddc8a, 0xe884c4];
const CAMERA_COLOR = 0xff5f57;
const FIELD_OF_VIEW_DEG = 45;

const isSpatial = (preview) => 'origin' in preview;
const vector = (...xyz) => new THREE.Vector3(...xyz);
const cssColor = (hex) => new THREE.Color(hex).getStyle();

let sharedRenderer;
/** Null without WebGL. */
function renderer() {
  if (sharedRenderer !== undefined) return sharedRenderer;
  const canvas = html('canvas');
  const context = canvas.getContext('webgl', {antialias: true, alpha: false});
  sharedRenderer = context && new THREE.WebGLRenderer({canvas, context});
  sharedRenderer?.setClearColor(0x171a21);
  return sharedRenderer;
}

/** Subtracts in doubles, so that floats hold map coordinates. */
const offsetOf = (preview, origin) => vector(...preview.origin).sub(origin);

/** The points, or the mesh, that the parts make together. */
function geometryOf(parts, origin) {
  const [positions, colors] = [[], []];
  for (const part of parts) {
    const count = part.vertices ?? part.bytes.length / 16;
    const floats = new Float32Array(part.bytes.buffer, 0, 4 * count);
    const offset = offsetOf(part, origin).toArray();
    for (let i = 0; i < count; ++i) {
      for (let axis = 0; axis < 3; ++axis) {
        positions.push(floats[4 * i + axis] + offset[axis]);
        colors.push(part.bytes[16 * i + 12 + axis] / 255);
      }
    }
  }
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute('position', new THREE.Float32BufferAttribute(positions, 3));
  geometry.setAttribute('color', new THREE.Float32BufferAttribute(colors, 3));
  if (parts[0].kind === 'mesh') {
    geometry.setIndex(new THREE.BufferAttribute(new Uint16Array(parts[0].bytes.buffer, 16 * parts[0].vertices), 1));
    geometry.computeVertexNormals();
  }
  return geometry;
}

function posesOf(preview, origin) {
  const floats = new Float32Array(preview.bytes.buffer);
  return Array.from({length: floats.length / 9}, (_, i) => {
    const turn = new THREE.Quaternion().fromArray(floats, 9 * i + 3);
    return {centre: vector().fromArray(floats, 9 * i).add(offsetOf(preview, origin)),
            along: (x, y, z) => vector(x, y, z).applyQuaternion(turn),
            halfSize: floats.subarray(9 * i + 7, 9 * i + 9)};
  }).filter(({centre}) => Number.isFinite(centre.length()));
}

/** A path is a line, with a frustum now and then. */
function cameraLines(poses, isPath, size) {
  const ends = [];
  poses.forEach(({centre, along, halfSize: [x, y]}, i) => {
    if (isPath && i > 0) ends.push(poses[i - 1].centre, centre);
    if (isPath && i % Math.ceil(poses.length / 8) > 0) return;
    const corners = [[-x, -y], [x, -y], [x, y], [-x, y]].map((xy) => along(...xy, 1).multiplyScalar(size).add(centre));
    corners.forEach((corner, k) => ends.push(centre, corner, corner, corners[(k + 1) % 4]));
  });
  return new THREE.LineSegments(new THREE.BufferGeometry().setFromPoints(ends),
                                new THREE.LineBasicMaterial({color: CAMERA_COLOR}));
}

/** One port's points, mesh or cameras: its `object`, and some `places` where it is. */
function layerOf(parts, origin) {
  const {kind, stage, port, colored} = parts[0];
  const total = parts.reduce((sum, part) => sum + part.total, 0);
  const layer = {kind, stage, port, colored, total, isPath: parts[0].is_path, isPartial: parts.length < parts[0].parts};
  if (kind === 'cameras') return {...layer, poses: posesOf(parts[0], origin), places: []};
  const geometry = geometryOf(parts, origin);
  const {array, count} = geometry.attributes.position;
  const few = Math.min(count, 3000);
  const places = Array.from({length: few}, (_, i) => vector().fromArray(array, 3 * Math.floor(i * count / few)));
  const object = kind === 'mesh'
      ? new THREE.Mesh(geometry, new THREE.MeshLambertMaterial())
      : new THREE.Points(geometry, new THREE.PointsMaterial({sizeAttenuation: false}));
  return {...layer, places, object};
}

const medianOf = (places) => vector(...['x', 'y', 'z'].map((axis) => quantile(places.map((place) => place[axis]), 0.5)));

/** Which way is up and forward: as the cameras are held, or else z up for a flat cloud. */
function bearings(places, poses) {
  if (poses.length > 0) {
    const agreed = (...axis) => {
      const sum = poses.reduce((total, pose) => total.add(pose.along(...axis)), vector());
      return sum.length() > 0.4 * poses.length ? sum.normalize() : poses[0].along(...axis);
    };
    return {up: agreed(0, -1, 0), forward: agreed(0, 0, 1)};
  }
  const [x, y, z] = ['x', 'y', 'z'].map((axis) => {
    const values = places.map((place) => place[axis]);
    return quantile(values, 0.95) - quantile(values, 0.05);
  });
  return z < 0.4 * Math.min(x, y) ? {up: vector(0, 0, 1), forward: vector(0, 1, -0.5)}
                                  : {up: vector(0, -1, 0), forward: vector(0, 0, 1)};
}

/** Puts the camera a little above and beside the real ones, so that it sees all but outliers. */
function frameScene(camera, target, places, poses) {
  const {forward} = bearings(places, poses);
  camera.position.set(0, 0, 0);
  camera.lookAt(forward.clone().normalize().addScaledVector(camera.up, -0.25).applyAxisAngle(camera.up, 0.25));
  const back = camera.quaternion.clone().inverse();
  const [seen, centres] = [places, poses.map(({centre}) => centre)].map(
      (list) => list.map((place) => place.clone().applyQuaternion(back)));
  const middle = medianOf(seen);
  const radius = quantile(seen.map((place) => place.distanceTo(middle)), 0.8) || 1;
  const near = (list, reach) => list.filter((place) => place.distanceTo(middle) <= reach * radius);
  const [bulk, cameras] = [near(seen, 2.5), near(centres, 8)];
  // Where the two planes with this slope meet that just hold the scene between them.
  const apex = (axis, slope) => {
    const [high, low] = [1, -1].map((side) => {
      const reach = (list, share) => quantile(list.map((place) => side * place[axis] + slope * place.z), share) ?? -Infinity;
      return Math.max(reach(bulk, 0.99), reach(cameras, 1));
    });
    return {across: (high - low) / 2, z: (high + low) / 2 / slope};
  };
  const slopes = {y: Math.tan(FIELD_OF_VIEW_DEG * Math.PI / 360) * 0.92};
  slopes.x = slopes.y * camera.aspect;
  const eye = vector(0, 0, Math.max(apex('x', slopes.x).z, apex('y', slopes.y).z, middle.z + 0.1 * radius));
  for (const axis of ['x', 'y']) {  // On the axis with room to spare, narrower planes centre the scene.
    let slope = slopes[axis];
    while (slope > 0.05 && apex(axis, 0.85 * slope).z < eye.z) slope *= 0.85;
    eye[axis] = apex(axis, slope).across;
  }
  target.set(eye.x, eye.y, middle.z).applyQuaternion(camera.quaternion);
  camera.position.copy(eye.applyQuaternion(camera.quaternion));
}

/** One view for each list of previews. They all turn together. */
class Views {
  constructor(lists) {
    const all = lists.flat();
    const origin = vector(...(all.find(({kind}) => kind !== 'cameras') ?? all[0]).origin);
    this.views = lists.map((previews) => ({
      canvas: html('canvas', {class: 'space'}),
      scene: new THREE.Scene(),
      layers: [...groupBy(previews, ({stage, port, kind}) => JSON.stringify([stage, port, kind])).values()]
          .map((parts) => layerOf(parts, origin)),
    }));
    this.camera = new THREE.PerspectiveCamera(FIELD_OF_VIEW_DEG);
    this.target = vector();
    this.hasColors = true;
    this.poses = this.views[0].layers.flatMap(({poses}) => poses ?? []);
    const places = this.places(() => true);
    const middle = medianOf(places);
    const radius = quantile(places.map((place) => place.distanceTo(middle)), 0.8) || 1;
    this.camera.up.copy(bearings(places, this.poses).up);
    for (const view of this.views) this.furnish(view, radius * Math.min(0.14, 0.7 / Math.sqrt(this.poses.length)));
    this.connect();
    whenResized(this.views[0].canvas, () => (this.isTouched ? this.draw() : this.reset()));
  }

  places(counts) {
    const places = this.views.flatMap(({layers}) => layers.filter(counts).flatMap((layer) => layer.places));
    return places.length > 0 ? places : [...this.poses.map(({centre}) => centre), vector()];
  }

  furnish(view, frustumSize) {
    view.lamp = new THREE.DirectionalLight();
    view.ambient = new THREE.AmbientLight();
    view.scene.add(view.lamp, view.ambient);
    view.layers.filter(({kind}) => kind === 'points').reverse().forEach((layer, i) => (layer.tint = TINTS[i % TINTS.length]));
    for (const layer of view.layers) {
      layer.object ??= cameraLines(layer.poses, layer.isPath, frustumSize);
      layer.tint ??= layer.poses ? CAMERA_COLOR : 0xd8dbe2;
      view.scene.add(layer.object);
    }
  }

  /** The wheel zooms only a view that was clicked, so that it can scroll the page past the others. */
  connect() {
    for (const view of this.views) {
      view.controls?.dispose();
      const controls = view.controls = new THREE.OrbitControls(this.camera, view.canvas);
      Object.assign(controls, {target: this.target, screenSpacePanning: true, enableZoom: false, rotateSpeed: 0.6});
      view.canvas.onpointerdown = () => (controls.enableZoom = this.isTouched = true);
      view.canvas.onblur = () => (controls.enableZoom = false);
      controls.addEventListener('change', () => (this.frame ??= requestAnimationFrame(() => this.draw())));
    }
  }

  reset() {
    const {clientWidth, clientHeight} = this.views[0].canvas;
    this.camera.aspect = clientWidth / clientHeight || 1;
    frameScene(this.camera, this.target, this.places(({object}) => object.visible), this.poses);
    this.draw();
  }

  turnOver() {
    this.camera.up.negate();
    this.connect();
    this.reset();
  }

  draw() {
    this.frame = null;
    const {camera} = this;
    const distance = camera.position.distanceTo(this.target);
    for (const {canvas, scene, layers, lamp, ambient} of this.views) {
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
      if (width * height === 0) continue;
      Object.assign(camera, {aspect: width / height, near: distance / 200, far: distance * 500}).updateProjectionMatrix();
      lamp.position.set(-0.4, 0.6, 1).applyQuaternion(camera.quaternion);
      [lamp.intensity, ambient.intensity] = this.hasColors ? [0.45, 0.55] : [0.85, 0.15];
      for (const {object: {material}, colored, tint} of layers) {
        const vertexColors = colored && this.hasColors ? THREE.VertexColors : THREE.NoColors;
        material.needsUpdate = material.vertexColors !== vertexColors;
        material.vertexColors = vertexColors;
        material.color.set(vertexColors ? 0xffffff : tint);
        material.size = Math.max(1.3, height / 230);
      }
      renderer().setSize(width, height, false);
      renderer().render(scene, camera);
      Object.assign(canvas, {width, height}).getContext('2d').drawImage(renderer().domElement, 0, 0);
    }
  }

  toolbar(...more) {
    const button = (text, onclick) => Object.assign(html('button', {}, text), {onclick});
    const isColored = this.views.some(({layers}) => layers.some(({colored}) => colored));
    return html('div', {class: 'toolbar'}, more,
                isColored && this.checkbox('colours', this, 'hasColors'),
                button('Reset', () => this.reset()), button('Turn over', () => this.turnOver()),
                html('span', {class: 'note'}, 'Drag to orbit, right-drag to pan, click and scroll to zoom'));
  }

  checkbox(label, owner, flag) {
    const box = Object.assign(html('input', {type: 'checkbox'}), {checked: owner[flag]});
    box.onchange = () => {
      owner[flag] = box.checked;
      this.draw();
    };
    return html('label', {}, box, label);
  }
}

function describeLayer({kind, total, isPartial}) {
  const noun = {points: 'point', mesh: 'triangle', cameras: 'camera'}[kind];
  return `${isPartial ? 'over ' : ''}${counted(total, noun)}`;
}

const withoutWebGl = () => !renderer() && note('The 3D view needs WebGL, which this browser does not offer.');
