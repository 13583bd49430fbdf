import * as TSL from "three/tsl";
import * as THREE from "three/webgpu";
import type { Runner } from "../../runner/runner";
import { beginFrame } from "../begin";
import { NAME, OPTIONS } from "../effect";
import { parameters } from "../parts";
import { PassCall, standIn } from "./call";
import { NodeDevice } from "./device";
import { INLINED, type NodeFrame, type NodeSupply, programFor, SUPPLIERS } from "./parts";
import type { Format, Texture } from "./shader";

type Colour = THREE.Node & Partial<THREE.TextureNode> & { getTextureNode?(): THREE.TextureNode };
type Holder = { value: unknown };

// It marks a shader that has a pass in it. A second one would declare the same names.
const HAS_PASS = Symbol.for("glab.pass");

// Other nodes sample the result, which changes places with `previous` after each frame.
function withFilteredResult(width: number, height: number) {
  const program = programFor(width, height);
  const { $result, previous = {} } = program.textures;
  for (const each of [$result, previous]) Object.assign(each, { magFilter: THREE.LinearFilter });
  return program;
}

/**
 * Each export gives this class its own name. Parameters become properties, so its own members
 * start with an underscore.
 */
export class ExportedNode extends THREE.Node {
  [property: string]: unknown;
  declare readonly inputNodes: Record<string, THREE.Node>;
  readonly uniforms = parameters();
  readonly _device = new NodeDevice();
  private readonly _size = TSL.uniform(new THREE.Vector2());
  private readonly _isDirect = TSL.uniform(false);
  private readonly _blank = standIn("filtered");
  private readonly _result = TSL.passTexture(this as never, this._blank);
  declare private readonly _supplies: NodeSupply[];
  declare private _isTexture: boolean;
  declare _program?: ReturnType<typeof programFor>;
  declare _runner?: Runner<Format, Texture>;
  declare private _state: THREE.RendererUtils.RendererState;
  declare _count: number;

  constructor(colour: Colour, options: Record<string, unknown> = {}) {
    super("vec4");
    const names = Object.keys(this.uniforms);
    for (const [name, value] of Object.entries(options)) {
      if (OPTIONS.includes(name)) Object.defineProperty(this, name, { value, writable: true });
      else if (!names.includes(name)) {
        throw new Error(`${NAME} has no option ${name}; it has [${[...names, ...OPTIONS]}]`);
      }
    }
    for (const name of names) this._addParameter(name, options[name]);
    this.inputNodes = { $frame: this._asTarget(colour) };
    this.updateBeforeType = THREE.NodeUpdateType.FRAME;
    this._result.mergeable = false;
    this._isTexture = !INLINED;
    this._supplies = SUPPLIERS.map((supplier) => supplier(this, this._device));
  }

  // The result as a texture, for a node that reads neighbouring pixels.
  getTextureNode(): THREE.TextureNode {
    this._isTexture = true;
    return this._result;
  }

  reset(): void {
    this._count = 0;
  }

  // Like three.js's own simple nodes, the last pass takes no draw of its own where it can help it.
  setup(builder: THREE.NodeBuilder): THREE.Node {
    super.setup(builder);
    if (!INLINED || this._isTexture || HAS_PASS in builder) return this.getTextureNode();
    Object.assign(builder, { [HAS_PASS]: true });
    const texel = TSL.ivec2(TSL.uv().flipY().mul(this._size)).toVar();
    this._device.inlined ??= new PassCall(INLINED, texel);
    return TSL.select(this._isDirect, this._device.inlined, this._result.level(TSL.float(0)));
  }

  updateBefore({ renderer, deltaTime: dt }: THREE.NodeFrame): undefined {
    if (!renderer) return;
    const colours = (this.inputNodes.$frame as THREE.TextureNode).value;
    const { width, height } = colours;
    for (const [name, uniform] of Object.entries(this.uniforms)) {
      uniform.value = (this[name] as Holder).value;
    }
    const frame = beginFrame(this, withFilteredResult, colours, width, height) as NodeFrame;
    const { runner, given } = Object.assign(frame, { renderer, dt });
    // A frame of another size than the canvas is drawn at its own, and then stretched.
    const canvas = renderer.getDrawingBufferSize(this._size.value);
    const fits = canvas.x === width && canvas.y === height && Boolean(this._program?.direct);
    this._device.renderer = renderer;
    this._state = THREE.RendererUtils.resetRendererState(renderer, this._state);
    renderer.autoClear = false;
    try {
      for (const supply of this._supplies) supply(frame);
      this._isDirect.value = fits && !this._isTexture && frame.runners[0] === runner;
      frame.run(this._isDirect.value ? { ...given, $result: null as never } : given);
      const result = runner.textures.get("$result") as THREE.RenderTarget | undefined;
      this._result.value = result?.texture ?? this._blank;
    } finally {
      THREE.RendererUtils.restoreRendererState(renderer, this._state);
    }
    for (const [name, { value }] of Object.entries(this.uniforms)) {
      if (typeof value === "number") (this[name] as Holder).value = value; // a clock moves on
    }
    this._count = frame.count + 1;
  }

  dispose(): void {
    const { inlined, owned } = this._device;
    for (const each of [this._runner, this._blank, inlined, ...owned]) each?.dispose();
    this._program = this._runner = undefined; // so that it starts afresh if it is used again
    super.dispose();
  }

  // A parameter is a uniform node: the one that was given, or else a new one.
  private _addParameter(name: string, given: unknown): void {
    const uniform = this.uniforms[name];
    const isNode = given instanceof THREE.Node;
    if (isNode && !("isUniformNode" in given)) {
      throw new Error(`${NAME}'s ${name} is a value or a uniform(), and no other kind of node`);
    }
    if (!isNode) uniform.value = given ?? uniform.value;
    const { value } = uniform;
    const own = isNode ? given : value === null || value.isTexture ? { value } : TSL.uniform(value);
    const set = () => {
      throw new Error(
        `${NAME}'s ${name} is a uniform node; set its value, as in ${name}.value = …`,
      );
    };
    Object.defineProperty(this, name, { enumerable: true, get: () => own, set });
  }

  // The passes read a render target. Any other node is drawn to one first.
  private _asTarget(colour: Colour): THREE.TextureNode {
    if (!colour?.isNode) {
      throw new Error(`${NAME} takes a colour node first, such as scenePass.getTextureNode()`);
    }
    const node = (colour.getTextureNode?.() ?? colour) as THREE.TextureNode;
    const isTarget = "isPassTextureNode" in node || "isRTTNode" in node;
    if (isTarget && !node.referenceNode) return node;
    const drawn = TSL.rtt(node, null, null, { depthBuffer: false });
    this._device.owned.push(drawn);
    return drawn;
  }
}
