uniform vec4 u_region; // The cell at the upper left corner, and the cells across and down.
out vec2 v_cell;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    v_cell = u_region.xy + corner * u_region.zw;
    gl_Position = vec4(corner.x * 2.0 - 1.0, 1.0 - corner.y * 2.0, 0.0, 1.0);
}
