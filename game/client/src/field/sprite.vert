uniform vec4 u_region; // The cell at the upper left corner, and the cells across and down.
in vec4 a_place;       // The centre and the half size, in cells.
in float a_angle;
in vec4 a_tint;
in vec4 a_style;       // The sprite, then how white, how dark and how luminous it is.
out vec2 v_texel;
flat out vec4 v_tint;
flat out vec4 v_style;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    vec2 arm = (corner * 2.0 - 1.0) * a_place.zw;
    vec2 along = vec2(cos(a_angle), sin(a_angle));
    vec2 cell = a_place.xy + along * arm.x + vec2(-along.y, along.x) * arm.y;
    vec2 across = (cell - u_region.xy) / u_region.zw;
    gl_Position = vec4(across.x * 2.0 - 1.0, 1.0 - across.y * 2.0, 0.0, 1.0);

    int sprite = int(a_style.x * 255.0 + 0.5);
    v_texel = (vec2(sprite % COLUMNS, sprite / COLUMNS) + corner) / float(COLUMNS);
    v_tint = a_tint;
    v_style = a_style;
}
